#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "botguard/core/time.hpp"

namespace botguard {

/// The events of one sliding window, oldest first. Times must not run backwards.
///
/// It is either summed, where each event has an amount, or keyed, where each has a key and counts
/// as one. It keeps only the newest events that are needed to exceed `limit`: older ones would
/// leave first, so they can never change whether the total is above it.
class Window {
 public:
  /// Past this many instants, an amount joins the one before, and so leaves a little early.
  static constexpr std::size_t kMaxEvents = 65536;

  explicit Window(std::uint32_t counter = 0) : counter_{counter} {}

  std::uint32_t counter() const { return counter_; }
  bool empty() const { return events().empty(); }
  // For these two it must not be empty.
  Time oldest() const { return events().front().time(); }
  Time newest() const { return events().back().time(); }

  /// The total of the events after `cutoff`.
  std::uint64_t total_after(Time cutoff, bool keyed) const;
  /// Drops the events at or before `cutoff`.
  void expire(Time cutoff) {
    if (!empty() && oldest() <= cutoff) drop_until(cutoff);
  }

  // Each returns the new total.
  std::uint64_t add_amount(Time at, std::uint32_t amount, std::uint64_t limit);
  std::uint64_t add_key(Time at, std::uint32_t key, std::uint64_t limit);

  /// Undoes the last add_amount of 1.
  void take_back_one();
  /// Removes the newest `most` events that have this key.
  void remove_key(std::uint32_t key, std::uint64_t most);
  void clear();

 private:
#pragma pack(push, 4)
  struct Event {
    std::int64_t at;
    std::uint32_t value;

    // By way of a copy, since `at` is not aligned for the reference that Duration takes.
    Time time() const {
      const std::int64_t copy = at;
      return Time{Duration{copy}};
    }
  };
#pragma pack(pop)
  struct Queue {
    std::vector<Event> events;
    std::size_t first = 0;
    std::uint64_t sum = 0;
  };
  static constexpr std::int64_t kNoEvent = INT64_MIN;

  std::span<const Event> events() const {
    if (queue_) return std::span{queue_->events}.subspan(queue_->first);
    return {&only_, only_.at == kNoEvent ? 0U : 1U};
  }
  std::uint64_t sum() const;
  void push(Event event);
  void change_newest(std::int64_t by);
  void drop_until(Time cutoff);
  void drop_oldest();
  void drop(std::size_t position);

  // Most windows hold one event, and then allocate nothing.
  Event only_{kNoEvent, 0};
  std::uint32_t counter_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace botguard
