#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "botguard/core/address.hpp"
#include "botguard/core/time.hpp"

namespace botguard {

/// What arrived in place of a request.
enum class Junk : std::uint8_t {
  none,
  /// A connection that sent nothing, such as a browser's preconnect.
  empty,
  /// Bytes that are not HTTP, such as a TLS hello on the plain port.
  garbage,
};

/// The application's Botguard-Auth header.
enum class AuthFlag : std::uint8_t { none, failed, expired, ok };

AuthFlag parse_auth_flag(std::string_view text);

/// One request, from any source. The views borrow the source's buffer, so they last only until its
/// next request. They hold the client's bytes with the log's escaping undone, are empty where the
/// input has nothing, and must pass through printable() before anyone is shown them.
struct Request {
  Time at;

  /// The TCP peer. Empty where a log gives a host name or "unix:" instead.
  std::optional<Address> peer;
  /// Every X-Forwarded-For item to the left of the peer, separated by commas.
  std::string_view forwarded_for;
  /// Set by Identity::resolve, never by a source.
  std::optional<Address> client;

  Junk junk = Junk::none;
  std::string_view method;
  /// As sent: with its query, and not percent-decoded.
  std::string_view target;
  std::string_view host;
  std::string_view referer;
  std::string_view user_agent;
  /// The HTTP authentication user.
  std::string_view user;
  /// The Sec-Fetch-Site header.
  std::string_view fetch_site;

  /// False at the gate, which is asked before the server answers. True from a log or the mirror.
  bool answered = true;
  /// 0 where unknown.
  int status = 0;
  std::optional<std::uint64_t> bytes;
  std::optional<std::chrono::microseconds> time_spent;
  AuthFlag auth = AuthFlag::none;

  /// The log line, kept with a ban that it causes. Empty from sources that have no lines.
  std::string_view line;

  bool behind_proxy() const { return client != peer; }
};

/// The request's log line, or one composed from its fields: printable and of bounded length.
std::string evidence_of(const Request& request);

}  // namespace botguard
