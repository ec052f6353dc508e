#pragma once

#include <atomic>

#include "botguard/fleet/settings.hpp"
#include "stream.hpp"

namespace botguard::fleet {

struct Dialled {
  Stream commands;
  /// For the read that waits for other hosts' news, which holds up all behind it.
  Stream news;
  std::string password;
};

/// All of connecting that blocks: files, the name look-up, TCP and the TLS handshake. It gives up
/// within milliseconds of `cancelled` being set.
Result<Dialled> dial(const FleetSettings& settings, const std::atomic<bool>& cancelled);

}  // namespace botguard::fleet
