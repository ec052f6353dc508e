#pragma once

#include "botguard/config/section.hpp"
#include "botguard/detect/wave_settings.hpp"

namespace botguard {

WaveSettings read_waves(const Section& root);

}  // namespace botguard
