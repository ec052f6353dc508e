#pragma once

#include <optional>
#include <vector>

#include "botguard/core/address.hpp"

namespace botguard {

/// A fixed set of ranges, searched in logarithmic time.
class RangeSet {
 public:
  RangeSet() = default;
  explicit RangeSet(std::vector<Range> ranges);

  /// The widest member that holds all of `target`.
  std::optional<Range> covering(const Range& target) const;
  bool contains(Address address) const { return covering(Range{address}).has_value(); }
  bool empty() const { return v4_.empty() && v6_.empty(); }

 private:
  // Sorted and disjoint: a member inside another is dropped.
  std::vector<Range> v4_;
  std::vector<Range> v6_;
};

}  // namespace botguard
