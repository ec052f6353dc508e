#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "botguard/core/file.hpp"
#include "botguard/enforce/xdp_filter.hpp"

namespace botguard {

/// What the kernel's thread knows, copied to the event loop after each job.
struct KernelNews {
  std::vector<InterfaceState> interfaces;
  PacketTotals packets;
  std::vector<MapFill> maps;
  /// Why the filter is not as it should be.
  std::optional<Error> fault;
  /// Lines for the log, each handed over once.
  std::vector<std::string> actions;
};

/// The blocking half of Kernel. Only one worker thread touches it.
class KernelThread {
 public:
  /// Loads the filter if need be, makes its maps equal to `bans` overridden by `later`, and
  /// attaches.
  Result<MapChanges> rebuild(const XdpSettings& settings, const std::vector<Exemption>& exemptions,
                             std::vector<KernelBan> bans, const std::vector<KernelBan>& later);
  MapChanges apply(std::span<const KernelBan> changes);
  void exempt(const std::vector<Exemption>& exemptions);
  void set_ports(const PortPolicy& ports);
  void attach();
  Drift check();
  Result<std::vector<std::string>> detach(const std::string& pin_dir);

  std::uint64_t dropped(const Range& target) const;
  void read_counters();
  KernelNews take_news();

 private:
  Result<> open(const XdpSettings& settings);
  void note(const Result<>& outcome);

  std::optional<XdpFilter> filter_;
  std::uint32_t max_bans_ = 0;
  UniqueFd pin_lock_;
  KernelNews news_;
};

}  // namespace botguard
