#pragma once

#include <string_view>

#include "botguard/loop/event_loop.hpp"

namespace botguard {

/// Speaks systemd's notification protocol, and does nothing where systemd did not start us.
class ServiceManager {
 public:
  /// The watchdog is fed from the event loop, so a loop that hangs gets the daemon restarted.
  explicit ServiceManager(EventLoop& loop);

  static void tell(std::string_view state);

 private:
  Timer watchdog_;
};

}  // namespace botguard
