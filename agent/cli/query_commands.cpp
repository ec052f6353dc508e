#include <fmt/core.h>

#include "botguard/core/text.hpp"
#include "commands.hpp"
#include "daemon_link.hpp"
#include "output.hpp"
#include "targets.hpp"

namespace botguard::cli {
namespace {

Table ban_table(std::string indent = "") {
  return Table{{"TARGET", "STATE", "RULE", "BANNED (UTC)", "EXPIRES", "DROPPED", "REASON"},
               std::move(indent)};
}

std::string network_of(const json::value& object) {
  if (!object.as_object().contains("as_number")) return "";
  return fmt::format("AS{} {}", cell(object, "as_number"), cell(object, "as_name"));
}

Table::Row ban_row(const json::value& ban) {
  const std::string network = network_of(ban);
  return {cell(ban, "target"),
          cell(ban, "state"),
          cell(ban, "rule"),
          time_cell(ban, "banned_at"),
          ban.at("lifted_at").is_null() ? expiry_cell(ban) : "-",
          cell(ban, "packets_dropped"),
          cell(ban, "reason") + (network.empty() ? "" : " [" + network + "]")};
}

void print_live_ban(const json::value& ban) {
  Table facts{{}, "  "};
  facts.add({"ban", fmt::format("{} ({})", cell(ban, "target"), cell(ban, "state"))});
  facts.add({"rule", cell(ban, "rule")});
  if (!ban.at("reason").as_string().empty()) facts.add({"reason", cell(ban, "reason")});
  if (!ban.at("evidence").as_string().empty()) facts.add({"log line", cell(ban, "evidence")});
  facts.add({"since", time_cell(ban, "banned_at") + " UTC"});
  facts.add({"expires", expiry_cell(ban)});
  facts.add({"packets dropped", cell(ban, "packets_dropped")});
  say("");
  facts.print();
}

void print_limits(const json::array& limits) {
  Table table{{"RULE", "NOW", "LIMIT", "WINDOW", ""}, "  "};
  bool any = false;
  for (const json::value& limit : limits) {
    const auto value = limit.at("value").to_number<double>();
    if (value == 0) continue;
    any = true;
    table.add({cell(limit, "rule"), fmt::format("{:g}", value), cell(limit, "limit"),
               cell(limit, "window"), limit.at("held_back").as_bool() ? "spared for now" : ""});
  }
  if (!any) return;
  say("");
  say("How near it is to each limit:");
  table.print();
}

}  // namespace

void list(const Options& options) {
  DaemonLink daemon{options};
  json::object arguments{{"cursor", 0}};
  if (options.rule) arguments["rule"] = valid_utf8(*options.rule);

  JsonArrayPrinter array;
  Table table = ban_table();
  bool any = false;
  while (!arguments.at("cursor").is_null()) {
    const json::object page = daemon.call(options.all ? "history" : "list", arguments);
    for (const json::value& ban : page.at("bans").as_array()) {
      any = true;
      options.json ? array.add(ban) : table.add(ban_row(ban));
    }
    table.print();
    arguments["cursor"] = page.at("cursor");
  }
  if (options.json) return array.finish();
  if (!any) say("No bans.");
}

void why(const Options& options) {
  const std::vector<Target> targets = read_targets(options);
  if (targets.size() != 1) throw Failure{Exit::bad_usage, "why takes one address; name just one"};
  const json::value answer = DaemonLink{options}.call("why", {{"target", targets[0].text()}});
  if (options.json) return print_json(answer);

  say(cell(answer, "summary"));
  if (const std::string network = network_of(answer); !network.empty()) say("It is in " + network);
  for (const json::value& ban : answer.at("bans").as_array()) print_live_ban(ban);
  print_limits(answer.at("limits").as_array());

  const json::array& earlier = answer.at("earlier_bans").as_array();
  if (earlier.empty()) return;
  say("");
  say("Earlier bans:");
  Table table = ban_table("  ");
  for (const json::value& ban : earlier) table.add(ban_row(ban));
  table.print();
}

}  // namespace botguard::cli
