#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "botguard/core/address.hpp"
#include "botguard/core/time.hpp"

namespace botguard::gate {

inline constexpr std::chrono::seconds kPassLife = std::chrono::hours{1};

/// Cookies that show that a client has been through the shedding page. Each is signed, with a key
/// that is drawn at start-up and never leaves memory.
class Passes {
 public:
  Passes();

  /// "name=value".
  std::string issue(const Range& client, Time now) const;
  /// `cookies` is a Cookie header.
  bool honours(std::string_view cookies, const Range& client, Time now) const;

 private:
  std::string signed_value(const Range& client, std::uint32_t expiry) const;

  std::array<std::uint32_t, 8> key_{};
  /// The cookie's name and "=". Each gate has its own, or two behind one balancer would keep
  /// replacing each other's pass.
  std::string prefix_;
};

}  // namespace botguard::gate
