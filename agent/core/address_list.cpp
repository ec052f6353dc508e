#include "botguard/core/address_list.hpp"

#include <string>

#include "botguard/core/text.hpp"

namespace botguard {
namespace {

/// Addresses are ASCII, so every other character may as well become a question mark.
std::string narrowed(std::string_view utf16, bool little_endian) {
  std::string text;
  text.reserve(utf16.size() / 2);
  for (std::size_t at = 0; at + 1 < utf16.size(); at += 2) {
    const char low = utf16[little_endian ? at : at + 1];
    const char high = utf16[little_endian ? at + 1 : at];
    text += high == 0 && (low & 0x80) == 0 ? low : '?';
  }
  return text;
}

std::string_view entry_of(std::string_view line) {
  const std::string_view entry = trim(line.substr(0, line.find_first_of("#;")));
  const bool quoted = entry.size() >= 2 && entry.front() == '"' && entry.back() == '"';
  return quoted ? trim(entry.substr(1, entry.size() - 2)) : entry;
}

}  // namespace

std::string plain_text(std::string file) {
  if (file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff")) {
    return narrowed(std::string_view{file}.substr(2), file.front() == '\xff');
  }
  if (file.starts_with("\xef\xbb\xbf")) file.erase(0, 3);
  return file;
}

void for_each_list_entry(std::string_view list,
                         const std::function<void(std::string_view, std::uint32_t)>& visit) {
  std::string converted;
  if (!list.empty() && (list.front() & 0x80) != 0) list = converted = plain_text(std::string{list});

  for (std::uint32_t line = 1; !list.empty(); ++line) {
    const auto end = std::min(list.find_first_of("\r\n"), list.size());
    if (const auto entry = entry_of(list.substr(0, end)); !entry.empty()) visit(entry, line);
    list.remove_prefix(std::min(end + (list.substr(end, 2) == "\r\n" ? 2 : 1), list.size()));
  }
}

}  // namespace botguard
