#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "botguard/core/result.hpp"

struct sockaddr;

namespace botguard {

/// An IPv4 or IPv6 address. IPv4 is held as ::ffff:a.b.c.d, so a mapped address is IPv4.
class Address {
 public:
  using Bytes = std::array<std::uint8_t, 16>;

  constexpr Address() = default;
  constexpr Address(std::uint64_t high, std::uint64_t low) : high_{high}, low_{low} {}

  static constexpr Address from_v4(std::uint32_t host_order) {
    return {0, kMappedMark << 32 | host_order};
  }
  /// From 4 or 16 bytes in network order.
  static Address from_v4_bytes(const void* bytes);
  static Address from_v6_bytes(const void* bytes);
  /// Empty for a family other than AF_INET and AF_INET6.
  static std::optional<Address> from_socket(const sockaddr& address);

  /// A bare address. An IPv6 zone ("%eth0") is dropped.
  static std::optional<Address> parse(std::string_view text);
  /// Also takes a port and brackets: "192.0.2.1:80", "[2001:db8::1]:80".
  static std::optional<Address> parse_endpoint(std::string_view text);

  constexpr bool is_v4() const { return high_ == 0 && low_ >> 32 == kMappedMark; }
  /// In host order.
  constexpr std::uint32_t v4() const { return static_cast<std::uint32_t>(low_); }
  constexpr std::uint64_t high() const { return high_; }
  constexpr std::uint64_t low() const { return low_; }
  /// In network order; IPv4 is the last four.
  Bytes bytes() const;
  std::string to_string() const;

  /// Keeps the first `bits` of all 128.
  constexpr Address masked(int bits) const {
    return {high_ & leading_ones(bits), low_ & leading_ones(bits - 64)};
  }
  /// Sets all but the first `bits` of all 128.
  constexpr Address filled(int bits) const {
    return {high_ | ~leading_ones(bits), low_ | ~leading_ones(bits - 64)};
  }

  friend constexpr auto operator<=>(const Address&, const Address&) = default;

 private:
  static constexpr std::uint64_t kMappedMark = 0xffff;
  static constexpr std::uint64_t leading_ones(int count) {
    if (count <= 0) return 0;
    return count >= 64 ? ~std::uint64_t{0} : ~std::uint64_t{0} << (64 - count);
  }

  std::uint64_t high_ = 0;
  std::uint64_t low_ = 0;
};

/// A CIDR range. One address is a range too.
class Range {
 public:
  static constexpr int kV4Offset = 96;

  constexpr Range() = default;
  constexpr explicit Range(Address address) : first_{address} {}
  /// `prefix` is counted as its family writes it: at most 32 for IPv4.
  constexpr Range(Address address, int prefix)
      : bits_{static_cast<std::uint8_t>(address.is_v4() ? prefix + kV4Offset : prefix)} {
    first_ = address.masked(bits_);
  }

  /// The unit that is counted and banned: an IPv4 address, or an IPv6 network.
  static constexpr Range client(Address address, int ipv6_prefix) {
    return address.is_v4() ? Range{address} : Range{address, ipv6_prefix};
  }
  /// An address or "address/prefix". Host bits are cleared.
  static Result<Range> parse(std::string_view text);

  constexpr Address first() const { return first_; }
  constexpr Address last() const { return first_.filled(bits_); }
  constexpr bool is_v4() const { return first_.is_v4(); }
  constexpr bool is_single() const { return bits_ == 128; }
  /// As its family writes it.
  constexpr int prefix() const { return is_v4() ? bits_ - kV4Offset : bits_; }
  /// Out of 128, for either family.
  constexpr int bits() const { return bits_; }

  // The families are compared since ::/0 must not take in every IPv4 address.
  constexpr bool contains(Address address) const {
    return address.masked(bits_) == first_ && address.is_v4() == is_v4();
  }
  constexpr bool contains(const Range& other) const {
    return bits_ <= other.bits_ && contains(other.first_);
  }
  constexpr bool overlaps(const Range& other) const {
    return contains(other) || other.contains(*this);
  }

  /// Canonical text, without "/32" or "/128".
  std::string to_string() const;

  friend constexpr auto operator<=>(const Range&, const Range&) = default;

 private:
  Address first_;
  std::uint8_t bits_ = 128;
};

}  // namespace botguard
