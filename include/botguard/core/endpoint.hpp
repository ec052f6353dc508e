#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "botguard/core/address.hpp"
#include "botguard/core/result.hpp"

namespace botguard {

/// Where a listener binds: an address and port, or the path of a unix socket.
struct Endpoint {
  Address address;
  std::uint16_t port = 0;
  std::string path;

  /// "127.0.0.1:8417", "[::1]:8417", "localhost:8417" or "unix:PATH".
  static Result<Endpoint> parse(std::string_view text);

  bool is_unix() const { return !path.empty(); }
  std::string to_string() const;

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

}  // namespace botguard
