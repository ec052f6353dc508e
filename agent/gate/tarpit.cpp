#include "tarpit.hpp"

namespace botguard::gate {

HeldDenials::~HeldDenials() {
  for (const Held& held : held_) held.reply.send(held.denial.response());
}

void HeldDenials::deliver(const Denial& denial, const http::Reply& reply, std::size_t room) {
  const bool waits = denial.hold > Duration{};
  if (!waits || held_.size() >= room) {
    turned_away_ += waits ? 1 : 0;
    return reply.send(denial.response());
  }
  const auto held = held_.emplace(held_.end(), loop_, denial, reply);
  reply.on_hangup([this, held] { held_.erase(held); });
  held->timer.after(denial.hold, [this, held] {
    held->reply.send(held->denial.response());
    held_.erase(held);
  });
}

}  // namespace botguard::gate
