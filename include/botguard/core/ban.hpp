#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "botguard/core/address.hpp"
#include "botguard/core/time.hpp"

namespace botguard {

using BanId = std::int64_t;

/// Who asked for a ban. It decides whom the ban may hit: see Protection.
enum class Origin : std::uint8_t { rule, command, forced_command, feed, fleet };

/// Decides the gate's answer: 403 for an attack, 429 for the other two.
enum class BanKind : std::uint8_t { attack, rate, throttle };

/// The rule of a ban made by hand.
inline constexpr const char* kManualRule = "manual";

/// One ban event: a row of IpDeny.
struct Ban {
  /// Given by the BanBook, and unique on this host.
  BanId id = 0;
  Range target;
  /// A rule's name, kManualRule, or "feed:NAME".
  std::string rule;
  std::string reason;
  /// The log line behind it.
  std::string evidence;
  Origin origin = Origin::rule;
  BanKind kind = BanKind::attack;
  Time start;
  Time expires = kNever;
  std::optional<Time> lifted;
  /// Recorded only: never enforced, shared or counted as a repeat.
  bool observed = false;
};

/// An entry of the stored whitelist.
struct Allowance {
  Range target;
  Time added;
  Time expires = kNever;
};

// These names are stored in the database and printed as JSON, so they never change.
std::string_view name_of(Origin origin);
std::string_view name_of(BanKind kind);
std::optional<Origin> parse_origin(std::string_view name);
std::optional<BanKind> parse_ban_kind(std::string_view name);

}  // namespace botguard
