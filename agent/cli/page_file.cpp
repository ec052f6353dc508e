#include "page_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "botguard/core/text.hpp"
#include "commands.hpp"

namespace botguard::cli {
namespace {

/// `replay --html access.log*` names a log as the page, by a slip that must not destroy it.
bool would_destroy(const std::string& path) {
  struct stat about {};
  if (stat(path.c_str(), &about) != 0 || !S_ISREG(about.st_mode) || about.st_size == 0)
    return false;
  char first = 0;
  std::ifstream{path} >> first;
  return first != '<' && !path.ends_with(".html") && !path.ends_with(".htm");
}

}  // namespace

PageFile::PageFile(std::string path) : path_{std::move(path)} {
  if (would_destroy(path_)) {
    throw Failure{Exit::bad_usage, "--html: " + printable(path_) +
                                       " exists and is not a web page; name another file"};
  }
  remove_if_unwritten_ = access(path_.c_str(), F_OK) != 0;
  file_ = UniqueFd{open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)};
  if (!file_) fail();
}

PageFile::~PageFile() {
  if (remove_if_unwritten_) unlink(path_.c_str());
}

void PageFile::write(std::string_view page) {
  // A pipe or a terminal has no length to cut.
  if (ftruncate(file_.get(), 0) != 0 && errno != EINVAL) fail();
  while (!page.empty()) {
    const ssize_t written = ::write(file_.get(), page.data(), page.size());
    if (written < 0) fail();
    page.remove_prefix(static_cast<std::size_t>(written));
  }
  remove_if_unwritten_ = false;
}

void PageFile::fail() const {
  const int cause = errno;
  throw Failure{Exit::failed, system_failure("--html " + printable(path_), cause,
                                             "name a file that this user can write")
                                  .message};
}

}  // namespace botguard::cli
