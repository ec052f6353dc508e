#pragma once

#include "botguard/config/section.hpp"

namespace botguard {

struct MetricsSettings {};

inline std::optional<MetricsSettings> read_metrics(const Section& /*root*/) { return {}; }

}  // namespace botguard
