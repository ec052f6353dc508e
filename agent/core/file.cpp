#include "botguard/core/file.hpp"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <fmt/core.h>

namespace botguard {

UniqueFd::~UniqueFd() {
  if (fd_ >= 0) close(fd_);
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const auto failure = [&] {
    const int cause = errno;
    return system_failure(path, cause,
                          cause == EACCES ? "let this user read it" : "check the file's path");
  };
  const UniqueFd file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return failure();

  std::string content;
  std::array<char, 65536> block;
  while (const ssize_t length = read(file.get(), block.data(), block.size())) {
    if (length < 0 && errno == EINTR) continue;
    if (length < 0) return failure();
    content.append(block.data(), static_cast<std::size_t>(length));
    if (content.size() > limit) {
      return Error{fmt::format("{}: over {} bytes; check that it is the right file", path, limit)};
    }
  }
  return content;
}

std::vector<std::string> matching_paths(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

}  // namespace botguard
