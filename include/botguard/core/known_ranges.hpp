#pragma once

#include <vector>

#include "botguard/core/address.hpp"

namespace botguard {

/// Loopback, link-local and the unspecified addresses.
const std::vector<Range>& local_ranges();
/// RFC 1918, carrier-grade NAT and unique local addresses.
const std::vector<Range>& private_ranges();
const std::vector<Range>& cloudflare_ranges();

bool is_loopback(Address address);

}  // namespace botguard
