#pragma once

#include "botguard/config/section.hpp"
#include "botguard/metrics/settings.hpp"

namespace botguard {

std::optional<MetricsSettings> read_metrics(const Section& root);

}  // namespace botguard
