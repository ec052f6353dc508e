#pragma once

#include "botguard/config/section.hpp"

namespace botguard {

struct LookupSettings {};

inline LookupSettings read_lookup(const Section& /*root*/) { return {}; }

}  // namespace botguard
