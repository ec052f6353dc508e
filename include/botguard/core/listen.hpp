#pragma once

#include <string>

#include "botguard/core/endpoint.hpp"
#include "botguard/core/file.hpp"

namespace botguard {

/// A non-blocking socket of `type`, bound and, if it is a stream, listening.
///
/// A unix socket is open to `group`, or to every user if that is empty. It replaces one that a dead
/// daemon left, and nothing else. An error begins with `failure`.
Result<UniqueFd> listen_on(const Endpoint& endpoint, int type, const std::string& group,
                           const std::string& failure);

}  // namespace botguard
