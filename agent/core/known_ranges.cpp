#include "botguard/core/known_ranges.hpp"

#include "botguard/core/text.hpp"

namespace botguard {
namespace {

std::vector<Range> ranges_of(std::string_view list) {
  std::vector<Range> ranges;
  for (const std::string_view text : split(list, ' ')) ranges.push_back(*Range::parse(text));
  return ranges;
}

}  // namespace

const std::vector<Range>& local_ranges() {
  // DHCP requests and IPv6 duplicate-address detection come from the unspecified addresses.
  static const auto ranges = ranges_of("127.0.0.0/8 169.254.0.0/16 0.0.0.0 ::1 :: fe80::/10");
  return ranges;
}

const std::vector<Range>& private_ranges() {
  static const auto ranges =
      ranges_of("10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7");
  return ranges;
}

const std::vector<Range>& cloudflare_ranges() {
  // As published at cloudflare.com/ips in November 2026.
  static const auto ranges = ranges_of(
      "103.21.244.0/22 103.22.200.0/22 103.31.4.0/22 104.16.0.0/13 104.24.0.0/14 108.162.192.0/18 "
      "131.0.72.0/22 141.101.64.0/18 162.158.0.0/15 172.64.0.0/13 173.245.48.0/20 188.114.96.0/20 "
      "190.93.240.0/20 197.234.240.0/22 198.41.128.0/17 2400:cb00::/32 2405:8100::/32 "
      "2405:b500::/32 2606:4700::/32 2803:f800::/32 2a06:98c0::/29 2c0f:f248::/32");
  return ranges;
}

bool is_loopback(Address address) {
  return address.is_v4() ? address.v4() >> 24 == 127 : address == Address{0, 1};
}

}  // namespace botguard
