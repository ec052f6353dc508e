#pragma once

#include <string>
#include <string_view>

#include "botguard/core/file.hpp"

namespace botguard::cli {

/// Where --html goes. It is opened at once, so that a bad path fails before a long log is read, and
/// an earlier page there stays whole until the new one is ready.
class PageFile {
 public:
  explicit PageFile(std::string path);
  PageFile(const PageFile&) = delete;
  PageFile& operator=(const PageFile&) = delete;
  ~PageFile();

  void write(std::string_view page);

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  UniqueFd file_;
  bool remove_if_unwritten_ = false;
};

}  // namespace botguard::cli
