#include "fact.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "botguard/core/text.hpp"

namespace botguard::fleet {
namespace {

using namespace std::chrono_literals;

/// A host whose clock is behind holds a grant for longer, so its lift must outlast it.
constexpr Duration kLiftLingers = 1h;
constexpr Duration kFurthestAhead = 24h;
constexpr Duration kLatestTime = std::chrono::years{1000};
constexpr std::size_t kLiftFields = 5;
constexpr std::size_t kGrantFields = 11;
constexpr std::size_t kLongestLine = 4096;
constexpr std::size_t kLongestName = 128;

constexpr int kWidestV4 = 8;
constexpr int kWidestBanV6 = 19;
/// That of the private range, fc00::/7.
constexpr int kWidestAllowanceV6 = 7;

std::string text_of(Time time) {
  return time == kNever ? "never" : std::to_string(time.time_since_epoch().count());
}

std::optional<Time> time_of(std::string_view text) {
  const Duration since_1970{parse_number<Duration::rep>(text).value_or(-1)};
  if (since_1970 < 0ms || since_1970 > kLatestTime) return std::nullopt;
  return Time{since_1970};
}

bool read_grant(const std::vector<std::string_view>& fields, Fact& fact) {
  const auto start = time_of(fields[5]);
  const auto kind = parse_ban_kind(fields[6]);
  const auto origin = parse_origin(fields[7]);
  if (!start || !kind || !origin) return false;
  fact.start = *start;
  fact.kind = *kind;
  fact.origin = *origin;
  fact.host = printable(fields[8]);
  fact.reason = printable(fields[9]);
  fact.evidence = printable(fields[10]);
  return true;
}

bool comes_first(const Fact& left, const Fact& right) {
  if (left.stamp != right.stamp) return left.stamp > right.stamp;
  if (left.until != right.until) return left.until > right.until;
  return encode(left) < encode(right);
}

}  // namespace

std::string Subject::key() const { return target.to_string() + '\t' + rule; }

Time Fact::forgotten_at() const {
  return lift ? std::min(until, stamp + kLiftMemory - kLiftLingers) + kLiftLingers : until;
}

void Record::merge(const Fact& fact) {
  if (!fact.lift) {
    grants.insert(std::ranges::upper_bound(grants, fact, comes_first), fact);
  } else if (!lift) {
    lift = fact;
  } else {
    lift->stamp = std::max(lift->stamp, fact.stamp);
    lift->until = std::max(lift->until, fact.until);
  }

  // A grant that is neither newer nor longer than another can never be the one that counts.
  std::vector<Fact> standing;
  for (Fact& grant : grants) {
    if (lift && grant.stamp <= lift->stamp) {
      lift->until = std::max(lift->until, grant.until);
    } else if (standing.empty() || grant.until > standing.back().until) {
      standing.push_back(std::move(grant));
    }
  }
  if (standing.size() > kMostGrants) standing.erase(standing.begin() + 1);
  grants = std::move(standing);
}

void Record::forget_ended(Time now) {
  if (lift && lift->forgotten_at() <= now) lift.reset();
  std::erase_if(grants, [&](const Fact& grant) { return grant.forgotten_at() <= now; });
}

std::vector<Fact> Record::facts() const {
  std::vector<Fact> all = grants;
  if (lift) all.push_back(*lift);
  return all;
}

Time Record::next_stamp(Time start) const {
  if (!grants.empty()) return std::max(start, grants.front().stamp + 1ms);
  return lift ? std::max(start, lift->stamp + 1ms) : start;
}

Fact Record::lift_of(const Fact& grant, Time now) const {
  Fact fresh{.subject = grant.subject,
             .lift = true,
             .stamp = std::max(grant.start, now - kSkew),
             .until = std::max(grant.until, now)};
  for (const Fact& known : facts()) {
    fresh.stamp = std::max(fresh.stamp, known.stamp);
    fresh.until = std::max(fresh.until, known.until);
  }
  return fresh;
}

const Fact* Record::find(Time start, Time until) const {
  const auto found = std::ranges::find_if(
      grants, [&](const Fact& grant) { return grant.start == start && grant.until == until; });
  return found == grants.end() ? nullptr : &*found;
}

bool Record::ended(Time start, Time until) const {
  return lift && start <= lift->stamp && find(start, until) == nullptr;
}

std::string encode(const Fact& fact) {
  std::string line = fmt::format("{}\t{}\t{}\t{}", fact.subject.key(), fact.lift ? "lift" : "grant",
                                 text_of(fact.stamp), text_of(fact.until));
  if (fact.lift) return line;
  return fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}", line, text_of(fact.start), name_of(fact.kind),
                     name_of(fact.origin), fact.host, fact.reason, fact.evidence);
}

std::optional<Fact> decode(std::string_view line) {
  if (line.size() > kLongestLine) return std::nullopt;
  const auto fields = split(line, '\t');
  const bool lift = fields.size() == kLiftFields && fields[2] == "lift";
  if (!lift && (fields.size() != kGrantFields || fields[2] != "grant")) return std::nullopt;

  const auto target = Range::parse(fields[0]);
  const auto stamp = time_of(fields[3]);
  const auto until = fields[4] == "never" ? kNever : time_of(fields[4]);
  if (!target || !stamp || !until) return std::nullopt;
  Fact fact{{*target, printable(fields[1])}, lift, *stamp, *until};
  if (!lift && !read_grant(fields, fact)) return std::nullopt;
  return fact;
}

bool is_credible(const Fact& fact, Time now) {
  const auto& [target, rule] = fact.subject;
  if (fact.stamp > now + kFurthestAhead || rule.size() > kLongestName ||
      rule.starts_with("feed:")) {
    return false;
  }
  if (fact.lift) return true;
  // Escaping may have made it too long to be read back.
  if (fact.start > fact.stamp || fact.host.size() > kLongestName ||
      encode(fact).size() > kLongestLine) {
    return false;
  }
  if (fact.origin == Origin::forced_command) return fact.subject.is_ban();
  const int widest_v6 = fact.subject.is_ban() ? kWidestBanV6 : kWidestAllowanceV6;
  return (fact.origin == Origin::rule || fact.origin == Origin::command) &&
         target.prefix() >= (target.is_v4() ? kWidestV4 : widest_v6);
}

}  // namespace botguard::fleet
