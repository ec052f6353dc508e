#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include <fmt/core.h>

#include "botguard/core/text.hpp"
#include "commands.hpp"
#include "daemon_link.hpp"
#include "output.hpp"

namespace botguard::cli {
namespace {

using Clock = std::chrono::steady_clock;

struct Reading {
  json::object status;
  Clock::time_point at = Clock::now();
};

/// How many rows each of the two tables may have.
int rows_that_fit() {
  constexpr int kOtherLines = 9;
  winsize size{.ws_row = 30};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return std::max((size.ws_row - kOtherLines) / 2, 3);
}

json::object view_of(DaemonLink& daemon, const Reading& before, const Reading& now) {
  json::object view = daemon.call("activity", {{"rows", rows_that_fit()}});
  const double seconds = std::chrono::duration<double>(now.at - before.at).count();
  for (const std::string key : {"requests", "requests_refused", "packets_dropped"}) {
    const double growth =
        now.status.at(key).to_number<double>() - before.status.at(key).to_number<double>();
    view[key + "_per_second"] = std::llround(std::max(growth, 0.0) / seconds);
  }
  for (const char* key : {"mode", "bans", "warnings"}) view[key] = now.status.at(key);
  return view;
}

void draw(const json::value& view) {
  const std::size_t warnings = view.at("warnings").as_array().size();
  say(fmt::format("botguard, {} mode: {} banned{}", cell(view, "mode"), cell(view, "bans"),
                  warnings == 0 ? "" : "; " + count_of(warnings, "warning") + " in `status`"));
  say(fmt::format("each second: {} requests, {} refused, {} packets dropped",
                  cell(view, "requests_per_second"), cell(view, "requests_refused_per_second"),
                  cell(view, "packets_dropped_per_second")));
  say("");
  Table clients{{"BUSIEST CLIENTS", "A MINUTE", "SEEN AS"}};
  for (const json::value& client : view.at("busiest").as_array()) {
    clients.add(
        {cell(client, "client"), cell(client, "requests_per_minute"), cell(client, "kind")});
  }
  view.at("busiest").as_array().empty() ? say("No recent requests.") : clients.print();
  say("");
  Table bans{{"LATEST BANS", "UTC", "RULE", "REASON"}};
  for (const json::value& ban : view.at("latest_bans").as_array()) {
    bans.add({cell(ban, "target"), time_cell(ban, "banned_at").substr(11),
              cell(ban, "rule") + (ban.at("observed").as_bool() ? " (observed)" : ""),
              printable(cell(ban, "reason"), 60)});
  }
  view.at("latest_bans").as_array().empty() ? say("No recent bans by a rule.") : bans.print();
}

}  // namespace

void top(const Options& options) {
  // Anywhere but on a terminal it prints one screen, and ends.
  const bool live = !options.json && isatty(STDOUT_FILENO) == 1;
  DaemonLink daemon{options};
  Reading before{daemon.call("status")};
  while (true) {
    std::this_thread::sleep_for(std::chrono::seconds{1});
    const Reading now{daemon.call("status")};
    const json::object view = view_of(daemon, before, now);
    if (live) std::fputs("\033[H\033[J", stdout);
    options.json ? print_json(view) : draw(view);
    std::fflush(stdout);
    if (!live) return;
    before = now;
  }
}

}  // namespace botguard::cli
