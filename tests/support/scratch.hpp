#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace botguard::testing {

/// A directory that lasts for one test.
class Scratch {
 public:
  Scratch() : root_{std::filesystem::temp_directory_path() / "botguard-test-XXXXXX"} {
    if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error{"cannot create " + root_};
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  const std::string& root() const { return root_; }
  std::string path(std::string_view name) const { return root_ + "/" + std::string{name}; }

  /// Each returns the file's path.
  std::string write(std::string_view name, std::string_view content) const {
    std::ofstream{path(name), std::ios::binary} << content;
    return path(name);
  }
  std::string append(std::string_view name, std::string_view content) const {
    std::ofstream{path(name), std::ios::binary | std::ios::app} << content;
    return path(name);
  }

 private:
  std::string root_;
};

}  // namespace botguard::testing
