#pragma once

#include <vector>

#include "botguard/config/section.hpp"
#include "botguard/feeds/settings.hpp"

namespace botguard {

std::vector<FeedSettings> read_feeds(const Section& root);

}  // namespace botguard
