#include "botguard/core/range_set.hpp"

#include <algorithm>

namespace botguard {

RangeSet::RangeSet(std::vector<Range> ranges) {
  // In this order a range comes straight after those that contain it.
  std::ranges::sort(ranges);
  for (const Range& range : ranges) {
    auto& family = range.is_v4() ? v4_ : v6_;
    if (family.empty() || !family.back().contains(range)) family.push_back(range);
  }
}

std::optional<Range> RangeSet::covering(const Range& target) const {
  const auto& family = target.is_v4() ? v4_ : v6_;
  if (family.empty()) return std::nullopt;

  // Clients' addresses are unpredictable, so a search without branches is several times faster.
  __extension__ using Wide = unsigned __int128;
  const auto number = [](Address address) { return Wide{address.high()} << 64 | address.low(); };
  const Wide wanted = number(target.first());
  const Range* candidate = family.data();
  for (std::size_t length = family.size(); length > 1; length -= length / 2) {
    candidate +=
        static_cast<std::size_t>(number(candidate[length / 2].first()) <= wanted) * (length / 2);
  }
  if (!candidate->contains(target)) return std::nullopt;
  return *candidate;
}

}  // namespace botguard
