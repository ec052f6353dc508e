#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace botguard {

enum class MetricType : std::uint8_t { counter, gauge, histogram };

/// Values come from the configuration, never from a client, so that their number is bounded.
using Labels = std::vector<std::pair<std::string, std::string>>;

/// One measurement. Those that share a name form a family, and share its type and help.
struct Metric {
  std::string name;
  std::string help;
  MetricType type = MetricType::gauge;
  Labels labels;
  /// For a histogram, the sum of what it saw.
  double value = 0;
  /// For a histogram: each upper bound, with how many values were at most that. The last is
  /// infinite.
  std::vector<std::pair<double, std::uint64_t>> buckets;
};

}  // namespace botguard
