#pragma once

#include "botguard/config/section.hpp"

namespace botguard {

struct WaveSettings {};

inline WaveSettings read_waves(const Section& /*root*/) { return {}; }

}  // namespace botguard
