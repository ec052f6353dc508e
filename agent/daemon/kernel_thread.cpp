#include "kernel_thread.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <map>

namespace botguard {
namespace {

/// Two daemons on one pin directory would each wipe the other's bans.
Result<UniqueFd> lock_pins(const std::string& pin_dir) {
  UniqueFd directory{::open(pin_dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (directory && flock(directory.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return Error{"another botguardd uses " + pin_dir + "; stop it, or change xdp.pin_dir"};
  }
  return directory;
}

void override_with(std::vector<KernelBan>& bans, const std::vector<KernelBan>& later) {
  std::map<Range, Time> latest;
  for (const KernelBan& change : later) latest[change.target] = change.expires;
  std::erase_if(bans, [&](const KernelBan& ban) { return latest.contains(ban.target); });
  for (const auto& [target, expires] : latest) bans.push_back({target, expires});
}

}  // namespace

Result<> KernelThread::open(const XdpSettings& settings) {
  // The directory may not exist before the filter makes it, so it is locked both before and after.
  const auto lock = [&]() -> Result<> {
    pin_lock_ = {};
    auto locked = lock_pins(settings.pin_dir);
    if (!locked) return locked.error();
    pin_lock_ = std::move(*locked);
    return {};
  };
  if (auto locked = lock(); !locked) return locked;
  filter_.reset();
  auto opened = XdpFilter::open(settings);
  if (!opened) return opened.error();
  filter_ = std::move(*opened);
  max_bans_ = settings.max_bans;
  return pin_lock_ ? Result<>{} : lock();
}

Result<MapChanges> KernelThread::rebuild(const XdpSettings& settings,
                                         const std::vector<Exemption>& exemptions,
                                         std::vector<KernelBan> bans,
                                         const std::vector<KernelBan>& later) {
  news_.fault.reset();
  if (!filter_ || max_bans_ != settings.max_bans) note(open(settings));
  if (news_.fault || !filter_) return news_.fault.value_or(Error{});

  filter_->set_interfaces(settings.interfaces, settings.attach);
  set_ports(settings.ports());
  exempt(exemptions);
  // Without its exemptions, a banned range could cut off the gateway.
  if (news_.fault) return *news_.fault;

  override_with(bans, later);
  MapChanges changes = filter_->reconcile(std::move(bans));
  attach();
  read_counters();
  if (news_.fault) return *news_.fault;
  return changes;
}

MapChanges KernelThread::apply(std::span<const KernelBan> changes) {
  if (filter_) return filter_->apply(changes);
  return {.error = news_.fault};
}

void KernelThread::exempt(const std::vector<Exemption>& exemptions) {
  if (filter_) note(filter_->set_exemptions(exemptions));
}

void KernelThread::set_ports(const PortPolicy& ports) {
  if (filter_) note(filter_->set_ports(ports));
}

void KernelThread::attach() {
  if (!filter_) return;
  AttachReport report = filter_->attach();
  news_.interfaces = std::move(report.interfaces);
  news_.actions.insert(news_.actions.end(), report.actions.begin(), report.actions.end());
  if (report.error) news_.fault = report.error;
}

Drift KernelThread::check() { return filter_ ? filter_->check() : Drift{}; }

Result<std::vector<std::string>> KernelThread::detach(const std::string& pin_dir) {
  filter_.reset();
  pin_lock_ = {};
  news_ = {};
  const auto locked = lock_pins(pin_dir);
  if (!locked) return locked.error();
  return XdpFilter::detach(pin_dir);
}

std::uint64_t KernelThread::dropped(const Range& target) const {
  return filter_ ? filter_->dropped(target).value_or(0) : 0;
}

void KernelThread::read_counters() {
  if (!filter_) return;
  if (const auto totals = filter_->totals()) news_.packets = *totals;
  news_.maps = filter_->fill();
}

KernelNews KernelThread::take_news() {
  KernelNews copy = news_;
  news_.actions.clear();
  return copy;
}

void KernelThread::note(const Result<>& outcome) {
  if (!outcome) news_.fault = outcome.error();
}

}  // namespace botguard
