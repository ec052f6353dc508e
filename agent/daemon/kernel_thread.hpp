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

struct Audit {
  std::size_t entries = 0;
  /// Targets that the maps lack, have in excess, or hold with another expiry.
  std::vector<Range> differing;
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

  /// Whether the program drops a frame from an address that is banned for just that moment.
  Result<bool> probe();
  Result<Audit> audit(std::vector<KernelBan> expected) const;

  std::uint64_t dropped(const Range& target) const;
  void read_counters();
  KernelNews take_news();

 private:
  Result<> open(const XdpSettings& settings);
  void note(const Result<>& outcome);

  std::optional<XdpFilter> filter_;
  XdpSettings opened_with_;
  UniqueFd pin_lock_;
  KernelNews news_;
};

}  // namespace botguard
