#pragma once

#include <map>
#include <string>

namespace botguard {

/// Where one source keeps its place between runs. What it saves during one turn of the event loop
/// commits in one transaction with the bans of that turn, so no line is judged twice or lost.
class Bookmarks {
 public:
  virtual ~Bookmarks() = default;

  /// Everything saved so far. Empty the very first time that a source runs.
  virtual const std::map<std::string, std::string>& all() const = 0;
  virtual void save(const std::string& key, std::string value) = 0;
  virtual void erase(const std::string& key) = 0;
};

}  // namespace botguard
