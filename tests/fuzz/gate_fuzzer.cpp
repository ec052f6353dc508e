// The input is what one connection brings to the gate. Beast cuts it into fields, and botguard
// decides what those mean.
#include <string>

#include "fuzz.hpp"
#include "gate/call.hpp"
#include "http/wire.hpp"
#include "support/literals.hpp"

namespace botguard::testing {
namespace {

constexpr std::size_t kLongestHead = 1024;
using State = http::Parsed::State;

/// A head is complete only with its last byte, so it reads the same however it arrives.
void check_cut(std::span<const char> whole) {
  auto random = random_for({whole.data(), whole.size()});
  const auto start = whole.first(random() % whole.size());
  std::vector<char> bytes(start.begin(), start.end());
  http::Head head;
  REQUIRE(http::parse_head(bytes, kLongestHead, head).state == State::partial);
}

void check_call(http::Head head, std::size_t size) {
  for (const http::Field& field : head.fields) {
    REQUIRE(!field.name.empty() && field.value.find_first_of("\r\n") == std::string_view::npos);
  }
  check_request(gate::Call{head, Time{}}.request, size);

  // The hop that the web server adds is the peer, whatever the client has put before it.
  head.fields.push_back({"X-Forwarded-For", "192.0.2.7"});
  REQUIRE(gate::Call(head, Time{}).request.peer == address("192.0.2.7"));
}

}  // namespace

void fuzz(std::string_view input) {
  std::vector<char> bytes(input.begin(), input.end());
  http::Head head;
  for (std::span<char> rest = bytes; !rest.empty();) {
    const http::Parsed parsed = http::parse_head(rest, kLongestHead, head);
    if (parsed.state == State::partial) REQUIRE(rest.size() < kLongestHead);
    if (parsed.state != State::complete) return;
    REQUIRE(parsed.length > 0 && parsed.length <= std::min(rest.size(), kLongestHead));
    // A body is never read, so it must not be taken for the next call.
    REQUIRE(!(parsed.has_body && parsed.framing.keep_alive));
    check_cut(rest.first(parsed.length));
    check_call(head, parsed.length);
    rest = rest.subspan(parsed.length);
  }
}

}  // namespace botguard::testing
