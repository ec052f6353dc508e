#include <cstdio>
#include <exception>

#include <CLI/CLI.hpp>

#include "botguard/core/text.hpp"
#include "commands.hpp"

namespace botguard::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "botguardctl " BOTGUARD_VERSION);
    app_.fallthrough()->require_subcommand(0, 1);
    text(app_, "--config", "FILE", options_.config, "The daemon's configuration");
    app_.add_flag("--json", options_.json, "Print JSON instead of tables");
    add_ban_commands();
    add_daemon_commands();
    add_log_commands();
  }

  Exit run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help) {
      app_.exit(help);
      return Exit::done;
    } catch (const CLI::ParseError& error) {
      throw Failure{Exit::bad_usage, explain(error)};
    }
    if (chosen_ == nullptr) {
      throw Failure{Exit::bad_usage, "no command given; `botguardctl --help` lists them"};
    }
    chosen_(options_);
    return Exit::done;
  }

 private:
  using Command = void (*)(const Options&);

  CLI::App& command(const char* name, Command run_it, const char* help) {
    names_.emplace_back(name);
    return *app_.add_subcommand(name, help)->callback([this, run_it] { chosen_ = run_it; });
  }

  static void text(CLI::App& app, const char* name, const char* type,
                   std::optional<std::string>& value, const char* help) {
    app.add_option_function<std::string>(
           name, [&value](const std::string& s) { value = s; }, help)
        ->type_name(type);
  }

  CLI::Option& operands(CLI::App& app, const char* name, const char* help) {
    return *app.add_option(name, options_.operands, help)->type_name("");
  }

  void add_ban_commands() {
    constexpr const char* kTargets = "Addresses or CIDR ranges";
    auto& ban_it = command("ban", ban, "Ban addresses or ranges");
    operands(ban_it, "TARGET", kTargets);
    text(ban_it, "--for", "DURATION", options_.length, "As in 2h; the default is forever");
    text(ban_it, "--reason", "TEXT", options_.reason, "Shown by list and why");
    text(ban_it, "--file", "FILE", options_.file, "One target a line; - is standard input");
    ban_it.add_flag("--force", options_.force,
                    "Even a proxy, your own address or a very wide range");

    auto& unban_it = command("unban", unban, "Lift bans");
    operands(unban_it, "TARGET", kTargets);
    text(unban_it, "--rule", "NAME", options_.rule, "The bans made by this rule");
    text(unban_it, "--since", "DURATION", options_.since, "The bans made in the last 2h, say");
    unban_it.add_flag("--all", options_.all, "Every ban");

    auto& list_them = command("list", list, "Show the live bans");
    text(list_them, "--rule", "NAME", options_.rule, "Only this rule's");
    list_them.add_flag("--all", options_.all, "Every row, ended and lifted ones too");

    auto& allow_it = command("allow", allow, "Add to the stored whitelist, or show it");
    operands(allow_it, "TARGET", kTargets);
    text(allow_it, "--for", "DURATION", options_.length, "As in 2h; the default is forever");

    operands(command("disallow", disallow, "Remove from the stored whitelist"), "TARGET", kTargets)
        .required();
    auto& import_it = command("import", import_bans, "Take over live bans");
    operands(
        import_it, "FILE",
        "fail2ban's database, or the JSON of `cscli decisions list` or `list`; - is standard input")
        .required();
    import_it.add_flag("--force", options_.force, "Keep the force of a backup's forced bans");
    operands(command("why", why, "Explain what becomes of an address"), "ADDRESS", "One address")
        .required();
  }

  void add_daemon_commands() {
    command("status", status, "Show the daemon's state");
    command("top", top, "Watch the rates, the busiest clients and the latest bans");
    command("doctor", doctor, "Check the whole set-up");
    command("init", init, "Find the interface and the logs, and print a configuration");
    command("reload", reload, "Have the daemon read its configuration again");
    command("notify-test", notify_test, "Send a test message to each [[notify]] receiver");
    command("detach", detach, "Take the XDP program off, even with the daemon dead");
  }

  CLI::App& log_command(const char* name, Command run_it, const char* help) {
    auto& app = command(name, run_it, help);
    operands(app, "FILE", "Logs or captures, plain or compressed; - is standard input").required();
    text(app, "--format", "FORMAT", options_.format, "A name, a log_format or a LogFormat");
    return app;
  }

  void add_log_commands() {
    constexpr const char* kProfile = "In place of the configured profile";
    auto& replay_it = log_command("replay", replay, "Show who would have been banned");
    text(replay_it, "--profile", "NAME", options_.profile, kProfile);
    text(replay_it, "--html", "OUT", options_.html, "Also write a report, as one page");
    text(log_command("tune", tune, "Suggest limits from this site's own traffic"), "--profile",
         "NAME", options_.profile, kProfile);
    log_command("parse", parse, "Print each request as botguard reads it");
    text(command("rules", rules, "Print the rules as TOML"), "--profile", "NAME", options_.profile,
         kProfile);
  }

  std::string explain(const CLI::ParseError& error) const {
    const auto chosen = app_.get_subcommands();
    const auto unknown = app_.remaining();
    if (chosen.empty() && !unknown.empty() && !unknown.front().starts_with('-')) {
      return "unknown command " + quote(unknown.front()) + "; did you mean " +
             quote(nearest(unknown.front(), names_)) + "?";
    }
    return std::string{error.what()} + "; see `botguardctl " +
           (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help`";
  }

  CLI::App app_{"Manages botguardd's bans, and tries its rules on old logs.", "botguardctl"};
  Options options_;
  std::vector<std::string_view> names_;
  Command chosen_ = nullptr;
};

int fail(Exit status, std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "botguardctl: %s\n", printable(message).c_str());
  return static_cast<int>(status);
}

}  // namespace
}  // namespace botguard::cli

int main(int argc, char** argv) {
  using namespace botguard::cli;
  try {
    const Exit status = CommandLine{}.run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      return fail(Exit::failed, "the output could not be written; check where it goes");
    }
    return static_cast<int>(status);
  } catch (const Failure& failure) {
    return fail(failure.status, failure.message);
  } catch (const std::exception& error) {
    return fail(Exit::failed, error.what());
  }
}
