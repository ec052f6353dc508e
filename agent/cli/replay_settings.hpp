#pragma once

#include "botguard/config/config.hpp"
#include "botguard/lookup/offline.hpp"
#include "botguard/report/replay.hpp"
#include "commands.hpp"

namespace botguard::cli {

/// What the daemon would run with, but for the lookups that need a network.
inline ReplaySettings replay_settings(const Config& config) {
  ReplaySettings settings{config.identity, config.protection, config.pipeline,
                          config.bans.repeat_memory, config.waves};
  or_fail(add_offline_lookups(config.lookup, settings.pipeline), Exit::bad_usage);
  return settings;
}

}  // namespace botguard::cli
