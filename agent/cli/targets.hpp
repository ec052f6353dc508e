#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "botguard/core/address.hpp"
#include "commands.hpp"

namespace botguard::cli {

/// An address or range that the operator named.
struct Target {
  Range range;
  /// Written without a prefix length. For IPv6 that means the client's whole network.
  bool bare = false;
  /// Its line in --file, or 0.
  std::uint32_t line = 0;

  /// In the form that the daemon reads, which keeps an explicit /128.
  std::string text() const;
};

/// The operands, then the lines of --file. One bad target fails them all.
std::vector<Target> read_targets(const Options& options);

/// "FILE:LINE: " for a target from --file, else nothing.
std::string place_of(const Target& target, const Options& options);

/// Where the caller's SSH connection comes from, even under sudo, which hides its variables.
std::optional<Address> ssh_client_address();

}  // namespace botguard::cli
