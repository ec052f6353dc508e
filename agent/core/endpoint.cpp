#include "botguard/core/endpoint.hpp"

#include <sys/un.h>

#include <fmt/core.h>

#include "botguard/core/text.hpp"

namespace botguard {

Result<Endpoint> Endpoint::parse(std::string_view text) {
  constexpr std::string_view kUnix = "unix:";
  if (text.starts_with(kUnix)) {
    const std::string_view path = text.substr(kUnix.size());
    constexpr std::size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;
    if (path.empty() || path.size() > kLongestPath) {
      return Error{fmt::format("{} is no socket path; write one of 1 to {} bytes after unix:",
                               quote(text), kLongestPath)};
    }
    return Endpoint{.path = std::string{path}};
  }

  const auto colon = text.rfind(':');
  const std::string_view host = text.substr(0, colon);
  const bool ambiguous = host.find(':') != std::string_view::npos && !host.ends_with(']');
  const auto address = Address::parse_endpoint(host == "localhost" ? "127.0.0.1" : host);
  const auto port = parse_number<std::uint16_t>(text.substr(colon + 1));
  if (!address || ambiguous || !port || *port == 0) {
    return Error{quote(text) +
                 " is no place to listen; write 127.0.0.1:PORT, [::1]:PORT or unix:PATH"};
  }
  return Endpoint{*address, *port};
}

std::string Endpoint::to_string() const {
  if (is_unix()) return "unix:" + path;
  return address.is_v4() ? fmt::format("{}:{}", address.to_string(), port)
                         : fmt::format("[{}]:{}", address.to_string(), port);
}

}  // namespace botguard
