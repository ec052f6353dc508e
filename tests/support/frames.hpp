#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "botguard/core/address.hpp"

namespace botguard::testing {

using Frame = std::vector<std::uint8_t>;

inline constexpr std::size_t kEthernetSize = 14;

inline Frame join(std::initializer_list<Frame> parts) {
  Frame whole;
  for (const Frame& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

inline Frame be16(std::size_t number) {
  return {static_cast<std::uint8_t>(number >> 8), static_cast<std::uint8_t>(number)};
}

inline Frame ethernet(std::uint16_t type, const Frame& payload) {
  return join({Frame(6, 0xff), {2, 0, 0, 0, 0, 1}, be16(type), payload});
}

/// An Ethernet frame with an IPv4 or IPv6 packet from `source`. Checksums are left at zero.
inline Frame ip_frame(Address source, std::uint8_t protocol, const Frame& payload) {
  const Address::Bytes bytes = source.bytes();
  if (source.is_v4()) {
    const Frame from{bytes.begin() + 12, bytes.end()};
    return ethernet(0x0800, join({{0x45, 0},
                                  be16(20 + payload.size()),
                                  {0, 0, 0, 0, 64, protocol, 0, 0},
                                  from,
                                  {203, 0, 113, 250},
                                  payload}));
  }
  const Frame from{bytes.begin(), bytes.end()};
  const Frame to = join({{0x20, 0x01, 0x0d, 0xb8}, Frame(12, 0xee)});
  return ethernet(0x86dd,
                  join({{0x60, 0, 0, 0}, be16(payload.size()), {protocol, 64}, from, to, payload}));
}

/// As long as a TCP header, and with its ports where UDP has them too.
inline Frame ports_to(std::uint16_t port, std::uint16_t from = 40000) {
  return join({be16(from), be16(port), Frame(16, 0)});
}

inline Frame ip_frame(std::string_view source, std::uint8_t protocol, const Frame& payload) {
  return ip_frame(Address::parse(source).value(), protocol, payload);
}

template <class Source>
Frame tcp_from(const Source& source, std::uint16_t port = 443) {
  return ip_frame(source, IPPROTO_TCP, ports_to(port));
}

inline Frame udp_from(std::string_view source, std::uint16_t port) {
  return ip_frame(source, IPPROTO_UDP, ports_to(port));
}

inline Frame with_vlan(Frame frame, std::uint16_t type = 0x8100) {
  const Frame tag = join({be16(type), be16(7)});
  frame.insert(frame.begin() + 12, tag.begin(), tag.end());
  return frame;
}

/// `offset` counts from the start of the IP header.
inline Frame with_ip_byte(std::size_t offset, std::uint8_t value, Frame frame) {
  frame.at(kEthernetSize + offset) = value;
  return frame;
}

inline Frame cut_to(std::size_t size, Frame frame) {
  frame.resize(size);
  return frame;
}

/// An IPv6 extension header of `size` bytes whose length field holds `length`.
inline Frame extension(std::uint8_t next, std::uint8_t length = 0, std::size_t size = 8) {
  return cut_to(size, {next, length});
}

inline Frame ipv6_fragment(std::uint8_t next, std::uint16_t offset) {
  return join({{next, 0}, be16(offset << 3 | 1), {0, 0, 0, 1}});
}

}  // namespace botguard::testing
