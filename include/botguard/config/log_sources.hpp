#pragma once

#include "botguard/config/section.hpp"
#include "botguard/source/file_source.hpp"
#include "botguard/source/syslog_source.hpp"

namespace botguard {

/// Each reads one [[source]] table, but for its `type`.
FileSourceSettings read_file_source(const Section& source);
SyslogSourceSettings read_syslog_source(const Section& source);

}  // namespace botguard
