#include "directories.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <fstream>

#include "kernel_thread.hpp"

namespace botguard {
namespace {

namespace fs = std::filesystem;

Result<UniqueFd> claim(const std::string& key, const std::string& path, mode_t mode) {
  const std::string what = key + " " + path;
  const std::string fix = "run as root, or set " + key + " to a directory that this user may write";
  std::error_code error;
  if (fs::create_directories(path, error)) chmod(path.c_str(), mode);
  if (error) return system_failure(what, error.value(), fix);

  // Named after the key, since both keys may name one directory.
  const std::string lock_path = path + "/" + key + ".lock";
  UniqueFd lock{open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)};
  if (!lock) return system_failure(what, errno, fix);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) return system_failure(what, errno, "put it on a local file system");
  return Error{"another botguardd is already running on " + what + "; stop it, or change " + key};
}

/// Such a program would keep dropping, and obey no unban.
Result<> release_old_pins(const Config& config) {
  const std::string record = config.state_dir + "/pin_dir";
  const std::string wanted = config.xdp.interfaces.empty() ? "" : config.xdp.pin_dir;
  const auto recorded = read_file(record, PATH_MAX);
  const std::string old = recorded ? *recorded : "";
  if (old == wanted) return {};
  if (!old.empty()) {
    if (const auto detached = KernelThread{}.detach(old); !detached) {
      return Error{"the program pinned in " + old +
                   " may still drop packets: " + detached.error().message};
    }
  }
  std::ofstream{record} << wanted;
  return {};
}

bool is_ours(const fs::directory_entry& entry) {
  constexpr std::array kStarts{"botguard.db", "state_dir.lock", "run_dir.lock",
                               "pin_dir",     "feeds",          "ranges-",
                               "bg_",         "deny_",          "exempt_"};
  const std::string name = entry.path().filename();
  return std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

void hand_over(const std::string& directory, uid_t user, gid_t group) {
  std::error_code ignored;
  bool shared = false;
  for (const auto& entry : fs::directory_iterator{directory, ignored}) {
    const fs::file_status status = entry.symlink_status(ignored);
    shared = shared || !(is_ours(entry) || is_socket(status));
    // The user may have put a link there, to have us give it some other file.
    if (!is_ours(entry) || (is_regular_file(status) && entry.hard_link_count(ignored) > 1))
      continue;
    std::ignore = lchown(entry.path().c_str(), user, group);
  }
  if (!shared) std::ignore = chown(directory.c_str(), user, group);
}

}  // namespace

Result<std::vector<UniqueFd>> claim_directories(const Config& config) {
  // The database quotes the access log, so it is private. The web server's sockets may be in
  // run_dir.
  auto state = claim("state_dir", config.state_dir, 0750);
  if (!state) return state.error();
  auto run = claim("run_dir", config.run_dir, 0755);
  if (!run) return run.error();

  std::vector<UniqueFd> locks;
  locks.push_back(std::move(*state));
  locks.push_back(std::move(*run));
  return locks;
}

Result<> prepare_directories(Config& config) {
  // Claimed for now, so that nothing is taken from under a daemon that is running.
  const auto claimed = claim_directories(config);
  if (!claimed) return claimed.error();
  if (const auto released = release_old_pins(config); !released) {
    config.warnings.push_back(released.error().message);
  }
  return config.xdp.interfaces.empty() ? Result<>{} : XdpFilter::prepare(config.xdp.pin_dir);
}

void hand_over_directories(const Config& config, uid_t user, gid_t group) {
  hand_over(config.state_dir, user, group);
  hand_over(config.run_dir, user, group);
  if (!config.xdp.interfaces.empty()) hand_over(config.xdp.pin_dir, user, group);
}

}  // namespace botguard
