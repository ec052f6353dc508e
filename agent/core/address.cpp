#include "botguard/core/address.hpp"

#include <arpa/inet.h>
#include <endian.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "botguard/core/text.hpp"

namespace botguard {
namespace {

// Every log line passes through here, and inet_pton would need a terminated copy first.
std::optional<Address> parse_v4(std::string_view text) {
  std::uint32_t value = 0;
  std::size_t at = 0;
  for (int part = 0; part < 4; ++part) {
    if (part > 0 && (at == text.size() || text[at++] != '.')) return std::nullopt;
    const std::size_t start = at;
    std::uint32_t octet = 0;
    while (at < text.size() && at < start + 3 && is_digit(text[at])) {
      octet = octet * 10 + static_cast<std::uint32_t>(text[at++] - '0');
    }
    // A leading zero means octal to some tools and decimal to others.
    if (at == start || octet > 255 || (text[start] == '0' && at > start + 1)) return std::nullopt;
    value = value << 8 | octet;
  }
  if (at != text.size()) return std::nullopt;
  return Address::from_v4(value);
}

bool is_zone(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z') || c == '.' || c == '-' ||
           c == '_';
  });
}

std::optional<Address> parse_v6(std::string_view text) {
  if (const auto zone = text.find('%'); zone != std::string_view::npos) {
    if (!is_zone(text.substr(zone + 1))) return std::nullopt;
    text = text.substr(0, zone);
  }
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size() || text.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  text.copy(terminated.data(), text.size());
  Address::Bytes bytes;
  if (inet_pton(AF_INET6, terminated.data(), bytes.data()) != 1) return std::nullopt;
  return Address::from_v6_bytes(bytes.data());
}

bool is_port_suffix(std::string_view text) {
  return text.starts_with(':') && parse_number<std::uint16_t>(text.substr(1));
}

}  // namespace

Address Address::from_v4_bytes(const void* bytes) {
  std::uint32_t value = 0;
  std::memcpy(&value, bytes, sizeof value);
  return from_v4(be32toh(value));
}

Address Address::from_v6_bytes(const void* bytes) {
  std::array<std::uint64_t, 2> halves{};
  std::memcpy(halves.data(), bytes, sizeof halves);
  return {be64toh(halves[0]), be64toh(halves[1])};
}

std::optional<Address> Address::from_socket(const sockaddr& address) {
  if (address.sa_family == AF_INET) {
    return from_v4_bytes(&reinterpret_cast<const sockaddr_in&>(address).sin_addr);
  }
  if (address.sa_family == AF_INET6) {
    return from_v6_bytes(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  }
  return std::nullopt;
}

std::optional<Address> Address::parse(std::string_view text) {
  if (const auto v4 = parse_v4(text)) return v4;
  return text.find(':') == std::string_view::npos ? std::nullopt : parse_v6(text);
}

std::optional<Address> Address::parse_endpoint(std::string_view text) {
  if (const auto bare = parse(text)) return bare;
  if (text.starts_with('[')) {
    const auto close = text.find(']');
    if (close == std::string_view::npos) return std::nullopt;
    const std::string_view rest = text.substr(close + 1);
    return rest.empty() || is_port_suffix(rest) ? parse(text.substr(1, close - 1)) : std::nullopt;
  }
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos || !is_port_suffix(text.substr(colon))) return std::nullopt;
  const auto address = parse(text.substr(0, colon));
  return address && address->is_v4() ? address : std::nullopt;
}

Address::Bytes Address::bytes() const {
  const std::array<std::uint64_t, 2> halves{htobe64(high_), htobe64(low_)};
  Bytes result;
  std::memcpy(result.data(), halves.data(), sizeof halves);
  return result;
}

std::string Address::to_string() const {
  const Bytes raw = bytes();
  if (is_v4()) return fmt::format("{}.{}.{}.{}", raw[12], raw[13], raw[14], raw[15]);
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, raw.data(), text.data(), text.size());
}

Result<Range> Range::parse(std::string_view text) {
  const auto slash = text.find('/');
  const std::string_view written = text.substr(0, slash);
  const auto address = Address::parse(written);
  if (!address) {
    return Error{quote(text) +
                 " is not an address or range; write one like 192.0.2.7, 192.0.2.0/24 or "
                 "2001:db8::/48"};
  }
  if (slash == std::string_view::npos) return Range{*address};

  const bool mapped = address->is_v4() && written.find(':') != std::string_view::npos;
  const int least = mapped ? kV4Offset : 0;
  const int most = address->is_v4() && !mapped ? 32 : 128;
  const auto prefix = parse_number<int>(text.substr(slash + 1));
  if (!prefix || *prefix < least || *prefix > most) {
    return Error{fmt::format("{} has a bad prefix length; write a number from {} to {} after the /",
                             quote(text), least, most)};
  }
  return Range{*address, *prefix - least};
}

std::string Range::to_string() const {
  return is_single() ? first_.to_string() : fmt::format("{}/{}", first_.to_string(), prefix());
}

}  // namespace botguard
