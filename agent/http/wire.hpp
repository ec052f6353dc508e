#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "botguard/http/message.hpp"

namespace botguard::http {

/// What a request says about the form of its answer.
struct Framing {
  bool keep_alive = false;
  /// HTTP/1.0, where a connection that stays open must be announced.
  bool old_version = false;
  /// A HEAD request.
  bool omit_body = false;
};

struct Parsed {
  enum class State : std::uint8_t { complete, partial, malformed, oversized };

  State state = State::partial;
  std::size_t length = 0;
  bool has_body = false;
  Framing framing;
};

/// Reads the head at the start of `bytes` into `head`, whose views then point into `bytes`.
///
/// Control characters in a field's value are overwritten with '?' rather than refused: nginx serves
/// requests that have them, so they must be judged.
Parsed parse_head(std::span<char> bytes, std::size_t limit, Head& head);

void append_response(std::string& output, const Response& response, const Framing& framing);

}  // namespace botguard::http
