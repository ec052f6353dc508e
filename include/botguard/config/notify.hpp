#pragma once

#include "botguard/config/section.hpp"

namespace botguard {

struct NotifySettings {};

inline std::vector<NotifySettings> read_notify(const Section& /*root*/) { return {}; }

}  // namespace botguard
