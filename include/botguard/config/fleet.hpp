#pragma once

#include "botguard/config/section.hpp"

namespace botguard {

struct FleetSettings {};

inline std::optional<FleetSettings> read_fleet(const Section& /*root*/) { return {}; }

}  // namespace botguard
