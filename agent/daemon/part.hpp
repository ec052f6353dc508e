#pragma once

#include <functional>
#include <memory>

#include "botguard/bans/ban_book.hpp"
#include "botguard/config/config.hpp"
#include "botguard/loop/event_loop.hpp"
#include "commands.hpp"
#include "engine.hpp"
#include "gate_hooks.hpp"
#include "notices.hpp"
#include "status.hpp"

namespace botguard {

class Kernel;

/// What every part may use. All of it outlives the parts, and belongs to the event loop's thread.
struct Services {
  EventLoop& loop;
  BanBook& book;
  Engine& engine;
  const Kernel& kernel;
  Notices& notices;
  Commands& commands;
  GateHooks& gate_hooks;
  /// Answers in a later turn, since counting a million bans takes several.
  std::function<void(std::function<void(Status)>)> gather_status;
};

/// Wires one optional module into the daemon. A part exists even when its module is not configured.
class Part {
 public:
  virtual ~Part() = default;

  /// Called once the bans are restored, and at every reload: keep what has not changed. If any part
  /// fails a reload, all are configured again with the old settings.
  virtual Result<> configure(const Config& config) = 0;
  /// Called every few seconds, so it must be quick.
  virtual void describe(Status& status) const = 0;
};

std::unique_ptr<Part> make_feeds_part(const Services& services);
std::unique_ptr<Part> make_fleet_part(const Services& services);
std::unique_ptr<Part> make_gate_part(const Services& services);
std::unique_ptr<Part> make_lookup_part(const Services& services);
std::unique_ptr<Part> make_metrics_part(const Services& services);
std::unique_ptr<Part> make_notify_part(const Services& services);
std::unique_ptr<Part> make_waves_part(const Services& services);
std::unique_ptr<Part> make_proof_part(const Services& services);
std::unique_ptr<Part> make_sources_part(const Services& services);

}  // namespace botguard
