#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "botguard/core/result.hpp"

namespace botguard {

/// Owns a file descriptor.
class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_{fd} {}
  UniqueFd(UniqueFd&& other) noexcept : fd_{other.release()} {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd();

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

/// The whole of a file, or an error if it holds more than `limit` bytes.
Result<std::string> read_file(const std::string& path, std::size_t limit);

/// The paths that match a shell pattern, sorted.
std::vector<std::string> matching_paths(const std::string& pattern);

}  // namespace botguard
