#include "notices.hpp"

#include <algorithm>

#include "botguard/core/text.hpp"
#include "log.hpp"

namespace botguard {
namespace {

/// What stays the same while a warning's counts, addresses and samples change: its first plain
/// words.
std::string gist_of(std::string_view warning) {
  constexpr std::size_t kWords = 12;
  std::string gist;
  std::size_t words = 0;
  for (std::string_view word : split(warning, ' ')) {
    if (word.starts_with('\'') || words == kWords) break;
    if (std::ranges::any_of(word, is_digit) && word.find('/') == std::string_view::npos) continue;
    if (word.ends_with('s')) word.remove_suffix(1);
    gist += word;
    ++words;
  }
  return gist;
}

}  // namespace

void Notices::announce(const Notice& notice) const {
  log::warn(notice.text);
  if (listener_) listener_(notice);
}

void Notices::announce_new(const std::vector<std::string>& warnings) {
  std::set<std::string> current;
  for (const std::string& warning : warnings) {
    std::string gist = gist_of(warning);
    if (!known_.contains(gist)) announce({Notice::Kind::warning, warning});
    current.insert(std::move(gist));
  }
  known_ = std::move(current);
}

}  // namespace botguard
