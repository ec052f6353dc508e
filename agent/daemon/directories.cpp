#include "directories.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

namespace botguard {
namespace {

Result<UniqueFd> claim(const std::string& key, const std::string& path, mode_t mode) {
  const std::string what = key + " " + path;
  const std::string fix = "run as root, or set " + key + " to a directory that this user may write";
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) chmod(path.c_str(), mode);
  if (error) return system_failure(what, error.value(), fix);

  // Named after the key, since both keys may name one directory.
  const std::string lock_path = path + "/" + key + ".lock";
  UniqueFd lock{open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)};
  if (!lock) return system_failure(what, errno, fix);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) return system_failure(what, errno, "put it on a local file system");
  return Error{"another botguardd is already running on " + what + "; stop it, or change " + key};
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

}  // namespace botguard
