#include "window.hpp"

namespace botguard {
namespace {

std::int64_t ticks(Time time) { return time.time_since_epoch().count(); }

}  // namespace

std::uint64_t Window::total_after(Time cutoff, bool keyed) const {
  std::uint64_t total = keyed ? events().size() : sum();
  for (const Event& event : events()) {
    if (event.at > ticks(cutoff)) break;
    total -= keyed ? 1 : event.value;
  }
  return total;
}

void Window::drop_until(Time cutoff) {
  if (newest() <= cutoff) return clear();
  while (oldest() <= cutoff) drop_oldest();
}

std::uint64_t Window::add_amount(Time at, std::uint32_t amount, std::uint64_t limit) {
  const auto held = events();
  const bool joins = !held.empty() && held.back().value <= UINT32_MAX - amount &&
                     (held.back().at == ticks(at) || held.size() >= kMaxEvents);
  if (joins) {
    change_newest(amount);
  } else {
    push({ticks(at), amount});
  }
  while (sum() - events().front().value > limit) drop_oldest();
  return sum();
}

std::uint64_t Window::add_key(Time at, std::uint32_t key, std::uint64_t limit) {
  push({ticks(at), key});
  while (events().size() - 1 > limit) drop_oldest();
  return events().size();
}

void Window::take_back_one() {
  change_newest(-1);
  if (events().back().value == 0) drop(events().size() - 1);
}

void Window::remove_key(std::uint32_t key, std::uint64_t most) {
  auto held = events();
  for (std::size_t position = held.size(); position > 0 && most > 0; --position) {
    if (held[position - 1].value != key) continue;
    drop(position - 1);
    held = events();
    --most;
  }
}

void Window::clear() {
  queue_.reset();
  only_ = {kNoEvent, 0};
}

std::uint64_t Window::sum() const { return queue_ ? queue_->sum : only_.value; }

void Window::push(Event event) {
  constexpr std::size_t kFirstCapacity = 6;
  if (!queue_ && only_.at == kNoEvent) {
    only_ = event;
    return;
  }
  if (!queue_) {
    queue_ = std::make_unique<Queue>();
    queue_->events.reserve(kFirstCapacity);
    queue_->events.push_back(only_);
    queue_->sum = only_.value;
  }
  queue_->events.push_back(event);
  queue_->sum += event.value;
}

void Window::change_newest(std::int64_t by) {
  (queue_ ? queue_->events.back() : only_).value += static_cast<std::uint32_t>(by);
  if (queue_) queue_->sum += static_cast<std::uint64_t>(by);
}

void Window::drop_oldest() {
  if (!queue_) return clear();
  auto& [held, first, sum] = *queue_;
  sum -= held[first++].value;
  if (first * 2 < held.size()) return;
  held.erase(held.begin(), held.begin() + static_cast<std::ptrdiff_t>(first));
  first = 0;
}

void Window::drop(std::size_t position) {
  if (!queue_) return clear();
  const auto event = queue_->events.begin() + static_cast<std::ptrdiff_t>(queue_->first + position);
  queue_->sum -= event->value;
  queue_->events.erase(event);
}

}  // namespace botguard
