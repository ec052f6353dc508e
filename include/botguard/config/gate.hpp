#pragma once

#include "botguard/config/section.hpp"
#include "botguard/gate/settings.hpp"

namespace botguard {

/// Empty without a [gate] table.
std::optional<GateSettings> read_gate(const Section& root);

}  // namespace botguard
