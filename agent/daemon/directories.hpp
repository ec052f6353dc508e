#pragma once

#include <sys/types.h>

#include <vector>

#include "botguard/config/config.hpp"
#include "botguard/core/file.hpp"

namespace botguard {

/// The steps that may take root: makes state_dir and run_dir, mounts bpffs, and detaches what an
/// earlier run pinned where this one will not look. Adds to the configuration's warnings.
/// No other daemon gets either directory for as long as the descriptors are open.
Result<std::vector<UniqueFd>> claim_directories(Config& config);

/// Gives the directories, and what an earlier run left in them, to another user. It follows no
/// link, and leaves alone other programs' files and the directories that hold them.
void hand_over_directories(const Config& config, uid_t user, gid_t group);

}  // namespace botguard
