#pragma once

#include <cstdint>
#include <string_view>

// The daemon's log, on standard error. Lines are made printable here, and written by another thread
// so that a slow reader stalls nothing.
namespace botguard::log {

/// Logs for as long as it lives, and writes out what is queued at its end.
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();
};

void info(std::string_view line);
void warn(std::string_view line);
void error(std::string_view line);
/// Lines dropped because standard error was not read fast enough.
std::uint64_t lines_dropped();

}  // namespace botguard::log
