#pragma once

#include "botguard/config/section.hpp"

namespace botguard {

struct GateSettings {};

inline std::optional<GateSettings> read_gate(const Section& /*root*/) { return {}; }

}  // namespace botguard
