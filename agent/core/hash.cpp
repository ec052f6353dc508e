#include "botguard/core/hash.hpp"

#include <endian.h>

#include <cstring>
#include <random>

namespace botguard {
namespace {

std::uint64_t load(const char* bytes, std::size_t length) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes, length);
  return le64toh(value);
}

std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed) {
  const char* at = bytes.data();
  std::size_t left = bytes.size();
  std::uint64_t state = mix(seed, left);
  for (; left > 16; at += 16, left -= 16) state = mix(load(at, 8) ^ seed, load(at + 8, 8) ^ state);

  // The tail is read by loads of fixed size that may overlap, which needs no call to memcpy.
  std::uint64_t front = 0;
  std::uint64_t back = 0;
  if (left >= 8) {
    front = load(at, 8);
    back = load(at + left - 8, 8);
  } else if (left >= 4) {
    front = load(at, 4);
    back = load(at + left - 4, 4);
  } else if (left > 0) {
    front = load(at, 1) << 8 | load(at + left / 2, 1);
    back = load(at + left - 1, 1);
  }
  return mix(mix(front ^ seed, back ^ state), seed);
}

std::uint64_t draw_seed() {
  std::random_device device;
  return std::uint64_t{device()} << 32 | device();
}

}  // namespace

const std::uint64_t kHashSeed = draw_seed();

std::uint64_t stable_hash(std::string_view bytes) { return hash_bytes(bytes, 0); }

std::size_t SeededHash::operator()(std::string_view bytes) const {
  return hash_bytes(bytes, kHashSeed);
}

}  // namespace botguard
