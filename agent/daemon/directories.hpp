#pragma once

#include <sys/types.h>

#include <vector>

#include "botguard/config/config.hpp"
#include "botguard/core/file.hpp"

namespace botguard {

/// Creates state_dir and run_dir, and locks both for as long as the descriptors are open.
Result<std::vector<UniqueFd>> claim_directories(const Config& config);

/// The steps that may take root: makes the directories, mounts bpffs, and detaches what an earlier
/// run pinned where this one will not look. Adds to the configuration's warnings.
Result<> prepare_directories(Config& config);

/// Gives the directories, and what an earlier run as root left in them, to another user.
void hand_over_directories(const Config& config, uid_t user, gid_t group);

}  // namespace botguard
