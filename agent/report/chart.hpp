#pragma once

#include <vector>

#include "botguard/detect/waves.hpp"
#include "botguard/report/traffic.hpp"
#include "html.hpp"

namespace botguard {

/// Stacked bars in SVG, with a band behind each wave. `chart` has at least one bar.
Html draw_chart(const Timeline::Chart& chart, const std::vector<Wave>& waves);

}  // namespace botguard
