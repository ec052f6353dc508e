#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "botguard/enforce/host_network.hpp"
#include "botguard/enforce/port_policy.hpp"
#include "botguard/loop/worker.hpp"

namespace botguard {

/// What must never be cut off: this host's own network, and its SSH ports.
struct HostFacts {
  HostSnapshot network;
  Ports ssh_ports;

  friend bool operator==(const HostFacts&, const HostFacts&) = default;
};

/// Keeps HostFacts current, reading them off the event loop.
class HostWatch {
 public:
  /// Blocks for the first reading. `changed` is called after each later one that differs.
  static Result<std::unique_ptr<HostWatch>> open(EventLoop& loop, Task changed);

  const HostFacts& facts() const { return facts_; }
  /// Why the facts may be stale.
  const std::optional<Error>& fault() const { return fault_; }

 private:
  HostWatch(EventLoop& loop, HostNetwork network, HostFacts facts, Task changed);
  void read_again();

  HostNetwork network_;
  HostFacts facts_;
  Task changed_;
  std::optional<Error> fault_;
  bool reading_ = false;
  bool stale_ = false;

  FdWatch announcements_;
  Timer now_and_then_;
  Timer rest_;
  Mailbox mailbox_;
  Worker worker_{"botguard-host", 2};
};

}  // namespace botguard
