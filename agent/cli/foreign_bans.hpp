#pragma once

#include <string>
#include <vector>

#include "botguard/core/ban.hpp"

namespace botguard::cli {

/// The bans in fail2ban's database, in `cscli decisions list -o json` or in `list --json`, told
/// apart by content. Bans that block nobody there are left out; ended ones may remain. Throws a
/// Failure.
std::vector<Ban> read_foreign_bans(const std::string& file);

}  // namespace botguard::cli
