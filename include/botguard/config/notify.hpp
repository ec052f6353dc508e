#pragma once

#include <vector>

#include "botguard/config/section.hpp"
#include "botguard/notify/settings.hpp"

namespace botguard {

std::vector<NotifySettings> read_notify(const Section& root);

}  // namespace botguard
