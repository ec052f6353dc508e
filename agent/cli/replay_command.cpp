#include <map>

#include <fmt/core.h>

#include "botguard/core/text.hpp"
#include "botguard/detect/wave_json.hpp"
#include "botguard/report/replay.hpp"
#include "commands.hpp"
#include "log_input.hpp"
#include "output.hpp"

namespace botguard::cli {
namespace {

json::object describe(const ReplayedBan& replayed, const Options& options) {
  const Ban& ban = replayed.ban;
  return {{"target", ban.target.to_string()},
          {"rule", ban.rule},
          {"banned_at", json_time(ban.start)},
          {"expires_at", json_time(ban.expires)},
          {"file", valid_utf8(options.operands.at(replayed.file))},
          {"line", replayed.line},
          {"reason", valid_utf8(ban.reason)},
          {"evidence", valid_utf8(ban.evidence)},
          {"observed", ban.observed}};
}

void print_as_json(const Replay& replay, const LogSummary& summary, const Options& options) {
  json::array bans;
  json::array throttles;
  for (const ReplayedBan& replayed : replay.bans()) {
    (replayed.ban.kind == BanKind::throttle ? throttles : bans)
        .push_back(describe(replayed, options));
  }
  json::object result{{"lines", summary.totals.lines},
                      {"requests", summary.totals.requests},
                      {"unparsed", summary.totals.unparsed},
                      {"clients", replay.clients()},
                      {"requests_blocked", replay.requests_blocked()},
                      {"warnings", json_texts(summary.warnings)}};
  result["bans"] = std::move(bans);
  result["throttles"] = std::move(throttles);
  json::array waves;
  for (const Wave& wave : replay.waves()) waves.push_back(wave_as_json(wave));
  result["waves"] = std::move(waves);
  print_json(result);
}

void print_for_people(const Replay& replay, const LogSummary& summary, const Options& options) {
  Table bans{{"TIME (UTC)", "TARGET", "RULE", "FOR", "LINE", "REASON"}};
  std::map<std::string, std::uint64_t> by_rule;
  for (const auto& [ban, file, line, blocked, person] : replay.bans()) {
    const std::string name = options.operands.size() > 1 ? options.operands.at(file) + ":" : "";
    bans.add({time_cell(ban.start), ban.target.to_string(),
              ban.rule + (ban.observed ? " (observed)" : ""),
              format_roughly(ban.expires == kNever ? kForever : ban.expires - ban.start),
              name + std::to_string(line), printable(ban.reason, 100)});
    ++by_rule[ban.rule];
  }
  bans.print();
  if (!by_rule.empty()) say("");

  const LogTotals& totals = summary.totals;
  say(fmt::format("Read {}: {} from {}, {} unparsed.", count_of(totals.lines, "line"),
                  count_of(totals.requests, "request"), count_of(replay.clients(), "client"),
                  totals.unparsed));
  say(fmt::format("Would have made {} and blocked {}.", count_of(replay.bans().size(), "ban"),
                  count_of(replay.requests_blocked(), "request")));
  Table rules{{}, "  "};
  for (const auto& [rule, count] : by_rule) rules.add({rule, std::to_string(count)});
  rules.print();
  for (const std::string& warning : summary.warnings) warn(warning);
}

}  // namespace

void replay(const Options& options) {
  const Config config = offline_config(options);
  Replay run{{config.identity, config.protection, config.pipeline, config.bans.repeat_memory,
              config.waves}};
  LogSummary summary = read_logs(options, config, Progress::shown, [&](LoggedRequest& logged) {
    run.take(logged.request, logged.file, logged.line);
  });
  run.finish();
  for (std::string& warning : run.warnings()) summary.warnings.push_back(std::move(warning));
  options.json ? print_as_json(run, summary, options) : print_for_people(run, summary, options);
}

}  // namespace botguard::cli
