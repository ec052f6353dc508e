#pragma once

#include "botguard/config/config.hpp"
#include "botguard/core/result.hpp"

namespace botguard {

/// Runs until SIGTERM or SIGINT. `options` are used again at every reload.
Result<> run_daemon(const ConfigOptions& options, Config config);

}  // namespace botguard
