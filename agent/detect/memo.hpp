#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "botguard/core/hash.hpp"

namespace botguard {

/// Remembers what was computed from recent texts. It keeps only their hashes, which are seeded so
/// that a client cannot make one text pass for another.
template <class Value>
class Memo {
 public:
  /// `sets` must be a power of two. Each holds two values.
  explicit Memo(std::size_t sets) : sets_(sets) {}

  template <class Compute>
  Value get(std::string_view text, Compute compute) {
    const std::uint64_t hash = SeededHash{}(text) | 1;
    auto& [newer, older] = sets_[(hash >> 1) & (sets_.size() - 1)].entries;
    if (newer.hash == hash) return newer.value;
    if (older.hash == hash) return older.value;
    older = newer;
    newer = {compute(text), hash};
    return newer.value;
  }

 private:
  struct Entry {
    // Lets the hash use the padding at the end of the value.
    [[no_unique_address]] Value value;
    std::uint64_t hash = 0;
  };
  struct alignas(64) Set {
    std::array<Entry, 2> entries;
  };
  std::vector<Set> sets_;
};

}  // namespace botguard
