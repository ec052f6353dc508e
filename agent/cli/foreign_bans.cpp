#include "foreign_bans.hpp"

#include <sqlite3.h>

#include <fstream>
#include <map>
#include <memory>

#include <boost/json/parse.hpp>
#include <fmt/core.h>

#include "botguard/core/address_list.hpp"
#include "botguard/core/file.hpp"
#include "botguard/core/text.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace botguard::cli {
namespace {

constexpr std::size_t kLargestExport = std::size_t{2} << 30;

[[noreturn]] void refuse(const std::string& file, const std::string& problem) {
  throw Failure{Exit::bad_usage, fmt::format("{}: {} (nothing was imported)", file, problem)};
}

bool is_sqlite(const std::string& file) {
  std::string magic(15, '\0');
  return file != "-" && std::ifstream{file}.read(magic.data(), 15) && magic == "SQLite format 3";
}

std::vector<Ban> read_fail2ban(const std::string& file) {
  sqlite3* handle = nullptr;
  sqlite3_open_v2(file.c_str(), &handle, SQLITE_OPEN_READONLY, nullptr);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database{handle, sqlite3_close};
  sqlite3_busy_timeout(handle, 5000);
  sqlite3_stmt* rows = nullptr;
  // A ban time of -2 marks a row from before fail2ban recorded one, whose end is unknown.
  sqlite3_prepare_v2(handle, "SELECT ip, jail, timeofban, bantime FROM bips WHERE bantime <> -2",
                     -1, &rows, nullptr);
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> query{rows, sqlite3_finalize};
  const auto text = [&](int column) {
    const auto* const bytes = reinterpret_cast<const char*>(sqlite3_column_text(rows, column));
    return std::string{bytes == nullptr ? "" : bytes};
  };
  const auto seconds = [&](int column) {
    constexpr sqlite3_int64 kMost = sqlite3_int64{1} << 36;
    return std::chrono::seconds{std::clamp(sqlite3_column_int64(rows, column), -kMost, kMost)};
  };

  std::vector<Ban> bans;
  int code = SQLITE_ERROR;
  while (rows != nullptr && (code = sqlite3_step(rows)) == SQLITE_ROW) {
    // A jail may ban user names or other text, which mean nothing here.
    const auto target = Range::parse(text(0));
    if (!target) continue;
    const Time start{seconds(2)};
    bans.push_back({.target = *target,
                    .rule = "fail2ban:" + text(1),
                    .reason = "imported from fail2ban",
                    .start = start,
                    .expires = seconds(3).count() < 0 ? kNever : start + seconds(3)});
  }
  if (code != SQLITE_DONE) {
    refuse(file,
           fmt::format("{}; name the database of fail2ban 0.11 or newer", sqlite3_errmsg(handle)));
  }
  return bans;
}

/// Go's form, as in "3h59m58.5s" or "-12m3s".
Duration go_duration(std::string_view text) {
  static const std::map<std::string_view, double> kMilliseconds{
      {"h", 3.6e6}, {"m", 6e4}, {"s", 1e3}, {"ms", 1}, {"us", 1e-3}, {"µs", 1e-3}, {"ns", 1e-6}};
  if (text.starts_with('-')) return {};
  double total = 0;
  do {
    const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
    text.remove_prefix(number.size());
    const std::string_view unit = text.substr(0, text.find_first_of("0123456789"));
    text.remove_prefix(unit.size());
    total += parse_number<double>(number).value() * kMilliseconds.at(unit);
  } while (!text.empty());
  return Duration{static_cast<std::int64_t>(std::min(total, 1e13))};
}

Range target_at(const json::value& entry, std::string_view key) {
  const auto target = Range::parse(cell(entry, key));
  if (!target) throw std::invalid_argument{"no target"};
  return *target;
}

void add_crowdsec_alert(const json::value& alert, std::vector<Ban>& bans) {
  if (alert.at("decisions").is_null()) return;
  const Time now = wall_now();
  for (const json::value& decision : alert.at("decisions").as_array()) {
    const std::string scope = to_lower(cell(decision, "scope"));
    if (cell(decision, "type") != "ban" || cell(decision, "simulated") == "true" ||
        (scope != "ip" && scope != "range")) {
      continue;
    }
    bans.push_back({.target = target_at(decision, "value"),
                    .rule = "crowdsec",
                    .reason = cell(decision, "scenario"),
                    .start = parse_time(cell(alert, "created_at")).value_or(now),
                    .expires = now + go_duration(cell(decision, "duration"))});
  }
}

void add_listed_ban(const json::value& row, std::vector<Ban>& bans) {
  const auto text = [&](std::string_view key) {
    return row.as_object().contains(key) ? cell(row, key) : "";
  };
  const Origin origin = parse_origin(text("origin")).value_or(Origin::command);
  // A feed brings its own entries back.
  if (text("observed") == "true" || text("state") == "lifted" || origin == Origin::feed) return;
  bans.push_back({.target = target_at(row, "target"),
                  .rule = std::string{row.at("rule").as_string()},
                  .reason = text("reason"),
                  .evidence = text("evidence"),
                  .origin = origin == Origin::fleet ? Origin::rule : origin,
                  .kind = parse_ban_kind(text("kind")).value_or(BanKind::attack),
                  .start = parse_time(text("banned_at")).value(),
                  .expires = row.at("expires_at").is_null()
                                 ? kNever
                                 : parse_time(text("expires_at")).value()});
}

std::vector<Ban> read_export(const std::string& file) {
  const std::string content = plain_text(
      or_fail(read_file(file == "-" ? "/dev/stdin" : file, kLargestExport), Exit::failed));
  json::error_code error;
  const json::value entries = json::parse(content, error);
  if (error || !(entries.is_array() || entries.is_null())) {
    refuse(
        file,
        "this is no list of bans; name fail2ban.sqlite3, or the output of `cscli decisions list -o "
        "json` or `botguardctl list --json`");
  }

  std::vector<Ban> bans;
  for (std::size_t index = 0; entries.is_array() && index < entries.as_array().size(); ++index) {
    try {
      const json::value& entry = entries.at(index);
      entry.as_object().contains("decisions") ? add_crowdsec_alert(entry, bans)
                                              : add_listed_ban(entry, bans);
    } catch (const std::exception&) {
      refuse(file,
             fmt::format("entry {} lacks a target, rule or time, or has a bad one; mend it or "
                         "take it out",
                         index + 1));
    }
  }
  return bans;
}

}  // namespace

std::vector<Ban> read_foreign_bans(const std::string& file) {
  return is_sqlite(file) ? read_fail2ban(file) : read_export(file);
}

}  // namespace botguard::cli
