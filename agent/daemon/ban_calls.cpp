#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "botguard/core/text.hpp"
#include "log.hpp"
#include "operator_calls.hpp"

namespace botguard {
namespace {

constexpr int kWidestUnforcedV4 = 8;
constexpr int kWidestUnforcedV6 = 19;
constexpr std::size_t kMostNamed = 20;

/// What a call did, for its answer and the log.
class Outcome {
 public:
  void did(const Range& target) {
    if (++count_ <= kMostNamed) targets_.emplace_back(target.to_string());
  }
  void note(const std::string& line) {
    if (notes_.size() < kMostNamed) notes_.emplace_back(printable(line));
  }

  void reply_after(const Result<>& settled, std::string_view verb, const Reply& reply) const {
    if (count_ > 0) {
      log::info(fmt::format(
          "{} {} by command", verb,
          count_ == 1 ? std::string{targets_.front().as_string()} : count_of(count_, "target")));
    }
    if (!settled)
      return reply(Error{"done in memory, but not yet safe: " + settled.error().message});
    reply(json::object{{"count", count_}, {"targets", targets_}, {"notes", notes_}});
  }

 private:
  std::uint64_t count_ = 0;
  json::array targets_;
  json::array notes_;
};

const json::array& bounded(const json::value& items) {
  if (items.as_array().size() > kItemsPerCall) throw std::length_error{"too many items"};
  return items.as_array();
}

std::vector<NamedTarget> targets_of(const Desk& desk, const json::object& arguments) {
  std::vector<NamedTarget> targets;
  for (const json::value& text : bounded(arguments.at("targets")))
    targets.push_back(desk.target(text));
  return targets;
}

Duration length_of(const json::value& milliseconds) {
  if (milliseconds.is_null()) return kForever;
  return std::clamp<Duration>(Duration{milliseconds.as_int64()}, Duration{1},
                              std::chrono::days{36500});
}

/// Does `work` in one slice, so that it is refused whole if the journal has no room for it.
void settle(const Desk& desk, std::string_view verb, std::function<void(Outcome&)> work,
            Reply reply) {
  const auto outcome = std::make_shared<Outcome>();
  desk.book.in_slices(
      [outcome, work = std::move(work)] {
        work(*outcome);
        return false;
      },
      [=, reply = std::move(reply)](const Result<>& settled) {
        outcome->reply_after(settled, verb, reply);
      });
}

struct BanOrder {
  Origin origin;
  std::optional<Address> caller;

  explicit BanOrder(const json::object& arguments)
      : origin{arguments.at("force").as_bool() ? Origin::forced_command : Origin::command} {
    if (const auto* text = arguments.if_contains("caller"))
      caller = Address::parse(text->as_string());
  }

  std::optional<std::string> objection(const Desk& desk, const NamedTarget& target) const {
    const std::string name = target.written.to_string();
    if (const auto refusal = desk.book.protection().refuses(target.written, origin)) {
      const std::string_view fix =
          refusal->shield == Shield::host ? "it can never be banned"
          : refusal->shield == Shield::whitelist
              ? "`disallow` that entry first, or take it out of whitelist.addresses"
              : "everyone behind it would be blocked, so add --force if you mean it";
      return fmt::format("{} {}; {}", name, refusal->describe(), fix);
    }
    if (origin == Origin::forced_command) return std::nullopt;
    if (caller && target.meant.contains(*caller)) {
      return fmt::format("{} covers your own SSH connection ({}); add --force if you mean it", name,
                         caller->to_string());
    }
    const int widest = target.meant.is_v4() ? kWidestUnforcedV4 : kWidestUnforcedV6;
    if (target.meant.prefix() < widest) {
      return fmt::format("{} is wider than /{}; add --force if you mean it", name, widest);
    }
    return std::nullopt;
  }
};

void check_ban(const Desk& desk, const json::object& arguments, const Reply& reply) {
  const BanOrder order{arguments};
  const auto targets = targets_of(desk, arguments);
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (const auto objection = order.objection(desk, targets[index])) {
      return reply(json::object{{"index", index}, {"refusal", *objection}});
    }
  }
  reply(json::object{});
}

void ban(const Desk& desk, const json::object& arguments, const Reply& reply) {
  const BanOrder order{arguments};
  const auto targets = targets_of(desk, arguments);
  const Time now = wall_now();
  Ban row{.rule = "manual",
          .reason = printable(arguments.at("reason").as_string(), 1000),
          .origin = order.origin,
          .start = now,
          .expires = end_of(now, length_of(arguments.at("length")))};

  const auto work = [&](Outcome& outcome) {
    if (!desk.kernel.filtering() && !desk.engine.settings().gate) {
      outcome.note("no interface enforces bans and there is no gate, so nothing is blocked yet");
    }
    for (const NamedTarget& target : targets) {
      if (const auto objection = order.objection(desk, target)) {
        outcome.note(*objection);
        continue;
      }
      row.target = target.meant;
      if (desk.book.kernel_expiry(row.target) > row.expires) {
        outcome.note(row.target.to_string() +
                     " already has a longer ban; unban it to shorten that");
      }
      if (!desk.book.add(row)) outcome.did(row.target);
    }
  };
  settle(desk, "banned", work, [desk, targets, reply](Result<json::object> answer) {
    for (const NamedTarget& target : targets) {
      if (const auto rejection = desk.kernel.rejection_of(target.meant)) {
        return reply(Error{"stored, but not yet enforced: " + rejection->message});
      }
    }
    reply(std::move(answer));
  });
}

Ban imported_ban(const Desk& desk, const json::value& entry) {
  const auto time_at = [&](std::string_view key) {
    return Time{Duration{entry.at(key).as_int64()}};
  };
  const auto text_at = [&](std::string_view key, std::size_t limit) {
    return printable(entry.at(key).as_string(), limit);
  };
  return {.target = desk.target(entry.at("target")).meant,
          .rule = text_at("rule", 100),
          .reason = text_at("reason", 1000),
          .evidence = text_at("evidence", 2000),
          .origin = parse_origin(entry.at("origin").as_string()).value(),
          .kind = parse_ban_kind(entry.at("kind").as_string()).value(),
          .start = std::clamp(time_at("start"), Time{}, wall_now()),
          .expires = entry.at("expires").is_null() ? kNever : time_at("expires")};
}

/// Takes what it can. A ban that is here already is passed over, so importing twice does no harm.
void import_bans(const Desk& desk, const json::object& arguments, Reply reply) {
  std::vector<std::pair<NamedTarget, Ban>> bans;
  for (const json::value& entry : bounded(arguments.at("bans"))) {
    bans.emplace_back(desk.target(entry.at("target")), imported_ban(desk, entry));
  }
  BanOrder order{arguments};
  const auto work = [&](Outcome& outcome) {
    for (auto& [target, row] : bans) {
      order.origin = row.origin;
      const auto same = [&fresh = row](const LiveBan& held) {
        // Another tool's export gives the time left, so its ends differ a little each time.
        return !held.observed && held.rule == fresh.rule &&
               held.expires >= fresh.expires - std::chrono::minutes{1};
      };
      if (const auto objection = order.objection(desk, target)) {
        outcome.note("skipped: " + objection->substr(0, objection->find(';')));
      } else if (row.expires > wall_now() &&
                 std::ranges::none_of(desk.book.table().on(row.target), same) &&
                 !desk.book.add(row)) {
        outcome.did(row.target);
      }
    }
  };
  settle(desk, "imported", work, std::move(reply));
}

/// Lifts the target's rows that `chosen` picks. True if one of them had not ended.
bool lift_on(const Desk& desk, const Range& target,
             const std::function<bool(const LiveBan&)>& chosen) {
  const Time now = wall_now();
  bool any = false;
  for (const LiveBan& ban : desk.book.table().on(target)) {
    if (ban.expires <= now || !chosen(ban)) continue;
    desk.book.lift(ban, Origin::command);
    any = true;
  }
  if (any) desk.engine.pipeline().forget(target);
  return any;
}

void note_wider_ban(const Desk& desk, const Range& target, Outcome& outcome) {
  for (const LiveBan& ban : desk.book.table().covering(target)) {
    if (desk.book.table().in_force(ban, wall_now()) &&
        !desk.book.protection().exempts(target.first(), ban.target)) {
      const std::string wider = ban.target.to_string();
      return outcome.note(fmt::format(
          "{} is still covered by the wider ban on {} ({}); unban {}, or allow this target",
          target.to_string(), wider, ban.rule, wider));
    }
  }
}

void unban(const Desk& desk, const json::object& arguments, Reply reply) {
  const auto targets = targets_of(desk, arguments);
  const auto work = [&](Outcome& outcome) {
    for (const NamedTarget& target : targets) {
      bool any = false;
      for (const Range& range : std::set{target.written, target.meant}) {
        if (!lift_on(desk, range, [](const LiveBan&) { return true; })) continue;
        outcome.did(range);
        any = true;
      }
      if (!any) outcome.note(target.meant.to_string() + " has no ban of its own");
      note_wider_ban(desk, target.written, outcome);
    }
  };
  settle(desk, "unbanned", work, std::move(reply));
}

void unban_matching(const Desk& desk, const json::object& arguments, Reply reply) {
  const Duration age = length_of(arguments.at("since"));
  const Time since = age == kForever ? Time::min() : wall_now() - age;
  std::optional<std::string> rule;
  if (const auto* name = arguments.if_contains("rule")) rule = std::string{name->as_string()};
  const auto chosen = [since, rule](const LiveBan& ban) {
    return ban.start >= since && (!rule || ban.rule == *rule);
  };

  const auto outcome = std::make_shared<Outcome>();
  const auto next_shard = std::make_shared<std::size_t>(0);
  const auto slice = [=] {
    std::set<Range> targets;
    for (std::size_t seen = 0; *next_shard < BanTable::kShards && seen < kItemsPerCall;) {
      desk.book.table().visit((*next_shard)++, [&](const LiveBan& ban) {
        ++seen;
        if (chosen(ban)) targets.insert(ban.target);
      });
    }
    for (const Range& target : targets) {
      if (!lift_on(desk, target, chosen)) continue;
      outcome->did(target);
      if (desk.book.kernel_expiry(target)) {
        outcome->note(target.to_string() + " still has another ban; unban it by name to lift all");
      }
    }
    return *next_shard < BanTable::kShards;
  };
  desk.book.in_slices(slice, [outcome, reply = std::move(reply)](const Result<>& settled) {
    outcome->reply_after(settled, "unbanned", reply);
  });
}

/// The bans in force on the target or around it, one for each of their targets.
std::set<Range> bans_over(const Desk& desk, const Range& target) {
  std::set<Range> banned;
  for (const LiveBan& ban : desk.book.table().covering(target)) {
    if (desk.book.table().in_force(ban, wall_now())) banned.insert(ban.target);
  }
  return banned;
}

void allow(const Desk& desk, const json::object& arguments, Reply reply) {
  const auto targets = targets_of(desk, arguments);
  const Time now = wall_now();
  const Time expires = end_of(now, length_of(arguments.at("length")));
  const auto work = [&](Outcome& outcome) {
    for (const NamedTarget& target : targets) {
      const std::string name = target.written.to_string();
      for (const Range& banned : bans_over(desk, target.written)) {
        outcome.note(banned == target.written
                         ? fmt::format("the ban on {} is no longer enforced; its row is kept", name)
                         : fmt::format("the ban on {} now spares {}", banned.to_string(), name));
      }
      desk.book.allow({target.written, now, expires}, Origin::command);
      outcome.did(target.written);
    }
  };
  settle(desk, "allowed", work, std::move(reply));
}

void disallow(const Desk& desk, const json::object& arguments, Reply reply) {
  const auto targets = targets_of(desk, arguments);
  const auto work = [&](Outcome& outcome) {
    for (const NamedTarget& target : targets) {
      const std::string name = target.written.to_string();
      if (!desk.book.disallow(target.written, Origin::command)) {
        outcome.note(name + " is not on the stored whitelist; `botguardctl allow` lists what is");
        continue;
      }
      outcome.did(target.written);
      for (const LiveBan& ban : desk.book.table().covering(target.written)) {
        if (ban.observed || ban.expires <= wall_now()) continue;
        outcome.note(
            fmt::format("the ban on {} has not expired, and applies again unless another "
                        "entry spares {}",
                        ban.target.to_string(), name));
        break;
      }
    }
  };
  settle(desk, "disallowed", work, std::move(reply));
}

}  // namespace

void add_ban_calls(Commands& commands, Desk desk) {
  commands.add("check-ban", std::bind_front(check_ban, desk));
  commands.add("ban", std::bind_front(ban, desk));
  commands.add("import", std::bind_front(import_bans, desk));
  commands.add("unban", std::bind_front(unban, desk));
  commands.add("unban-matching", std::bind_front(unban_matching, desk));
  commands.add("allow", std::bind_front(allow, desk));
  commands.add("disallow", std::bind_front(disallow, desk));
}

}  // namespace botguard
