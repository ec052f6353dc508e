#pragma once

#include "botguard/config/section.hpp"
#include "botguard/lookup/settings.hpp"

namespace botguard {

/// Also opens the files that [lookup] names, so that a bad one is refused with its line.
LookupSettings read_lookup(const Section& root);

}  // namespace botguard
