#pragma once

#include "botguard/config/section.hpp"
#include "botguard/fleet/settings.hpp"

namespace botguard {

/// Empty without a [fleet] table.
std::optional<FleetSettings> read_fleet(const Section& root);

}  // namespace botguard
