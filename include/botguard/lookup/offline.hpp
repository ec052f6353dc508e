#pragma once

#include "botguard/detect/pipeline.hpp"
#include "botguard/lookup/settings.hpp"

namespace botguard {

/// Gives `pipeline` what needs no network: the AS database, and the ranges that are in files.
Result<> add_offline_lookups(const LookupSettings& settings, PipelineSettings& pipeline);

}  // namespace botguard
