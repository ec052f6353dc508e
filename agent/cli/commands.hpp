#pragma once

#include <optional>
#include <string>
#include <vector>

#include "botguard/core/result.hpp"

namespace botguard::cli {

enum class Exit { done = 0, failed = 1, bad_usage = 2, no_daemon = 3 };

/// Ends the command with one line on standard error. Only main() catches it.
struct Failure {
  Exit status;
  std::string message;
};

template <class T>
T or_fail(Result<T> result, Exit status) {
  if (!result) throw Failure{status, result.error().message};
  return *std::move(result);
}

/// The command line. Each command reads the options that it offers.
struct Options {
  std::optional<std::string> config;
  bool json = false;

  /// Targets, or files.
  std::vector<std::string> operands;
  std::optional<std::string> length;
  std::optional<std::string> reason;
  std::optional<std::string> file;
  std::optional<std::string> rule;
  std::optional<std::string> since;
  std::optional<std::string> profile;
  std::optional<std::string> format;
  std::optional<std::string> html;
  bool force = false;
  bool all = false;
};

// ban_commands.cpp
void ban(const Options& options);
void unban(const Options& options);
void allow(const Options& options);
void disallow(const Options& options);
void import_bans(const Options& options);

// query_commands.cpp
void list(const Options& options);
void why(const Options& options);

// daemon_commands.cpp
void status(const Options& options);
void reload(const Options& options);
void detach(const Options& options);

// Each in a file of its own name.
void doctor(const Options& options);
void init(const Options& options);
void top(const Options& options);

// log_commands.cpp
void parse(const Options& options);
void rules(const Options& options);

// replay_command.cpp
void replay(const Options& options);

// tune_command.cpp
void tune(const Options& options);

// notify_command.cpp
void notify_test(const Options& options);

}  // namespace botguard::cli
