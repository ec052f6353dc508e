#pragma once

#include "botguard/config/section.hpp"

namespace botguard {

struct FeedSettings {};

inline std::vector<FeedSettings> read_feeds(const Section& /*root*/) { return {}; }

}  // namespace botguard
