#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "botguard/core/address.hpp"

namespace botguard {

/// Drawn at start-up, so that a client cannot choose keys that collide. Never store a seeded hash.
extern const std::uint64_t kHashSeed;

constexpr std::uint64_t mix(std::uint64_t left, std::uint64_t right) {
  __extension__ using Wide = unsigned __int128;
  const Wide product = Wide{left ^ 0x9e3779b97f4a7c15} * (right ^ 0xd6e8feb86659fd93);
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

/// The same in every process and release, so it may be stored or shared.
std::uint64_t stable_hash(std::string_view bytes);

/// For hash tables whose keys come from clients.
struct SeededHash {
  using is_avalanching = void;

  std::size_t operator()(const Address& address) const {
    return mix(mix(address.high() ^ kHashSeed, address.low() + kHashSeed), kHashSeed);
  }
  std::size_t operator()(const Range& range) const {
    return mix((*this)(range.first()), static_cast<std::uint64_t>(range.bits()));
  }
  std::size_t operator()(std::string_view bytes) const;
};

}  // namespace botguard
