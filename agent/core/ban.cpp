#include "botguard/core/ban.hpp"

#include <algorithm>
#include <array>

namespace botguard {
namespace {

constexpr std::array<std::string_view, 5> kOrigins{"rule", "command", "forced", "feed", "fleet"};
constexpr std::array<std::string_view, 3> kKinds{"attack", "rate", "throttle"};

template <class Enum, std::size_t Size>
std::optional<Enum> named(const std::array<std::string_view, Size>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view name_of(Origin origin) { return kOrigins.at(static_cast<std::size_t>(origin)); }
std::string_view name_of(BanKind kind) { return kKinds.at(static_cast<std::size_t>(kind)); }
std::optional<Origin> parse_origin(std::string_view name) { return named<Origin>(kOrigins, name); }
std::optional<BanKind> parse_ban_kind(std::string_view name) {
  return named<BanKind>(kKinds, name);
}

}  // namespace botguard
