#include "botguard/core/request.hpp"

#include <fmt/core.h>

#include "botguard/core/text.hpp"

namespace botguard {

AuthFlag parse_auth_flag(std::string_view text) {
  if (equals_ignoring_case(text, "failed")) return AuthFlag::failed;
  if (equals_ignoring_case(text, "expired")) return AuthFlag::expired;
  if (equals_ignoring_case(text, "ok")) return AuthFlag::ok;
  return AuthFlag::none;
}

std::string evidence_of(const Request& request) {
  constexpr std::size_t kLongest = 1024;
  if (!request.line.empty()) return printable(request.line, kLongest);

  const auto field = [](std::string_view text) {
    return text.empty() ? "-" : printable(text, kLongest / 4);
  };
  const auto who = request.client ? request.client : request.peer;
  return fmt::format(R"({} {} [{}] "{} {}" {} "{}" "{}")", field(request.host),
                     who ? who->to_string() : "-", format_time(request.at), field(request.method),
                     field(request.target),
                     request.status == 0 ? "-" : std::to_string(request.status),
                     field(request.referer), field(request.user_agent));
}

}  // namespace botguard
