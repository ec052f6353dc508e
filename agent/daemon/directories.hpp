#pragma once

#include <vector>

#include "botguard/config/config.hpp"
#include "botguard/core/file.hpp"

namespace botguard {

/// Creates state_dir and run_dir, and locks both for as long as the descriptors are open.
Result<std::vector<UniqueFd>> claim_directories(const Config& config);

}  // namespace botguard
