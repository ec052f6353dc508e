#include "botguard/report/replay.hpp"

#include <algorithm>

#include <boost/unordered/unordered_flat_set.hpp>

#include "botguard/core/ban_table.hpp"
#include "botguard/core/hash.hpp"

namespace botguard {
namespace {

constexpr std::uint64_t kRequestsPerSweep = 256;

/// Counts distinct hashes: exactly up to a million, and beyond that from an even sample of them.
class DistinctCounter {
 public:
  void add(std::uint64_t hash) {
    if (!sampled(hash)) return;
    seen_.insert(hash);
    if (seen_.size() <= kMostKept) return;
    ++halvings_;
    erase_if(seen_, [&](std::uint64_t kept) { return !sampled(kept); });
  }
  std::uint64_t count() const { return seen_.size() << halvings_; }

 private:
  static constexpr std::size_t kMostKept = std::size_t{1} << 20;
  bool sampled(std::uint64_t hash) const { return hash % (std::uint64_t{1} << halvings_) == 0; }

  boost::unordered_flat_set<std::uint64_t> seen_;
  int halvings_ = 0;
};

PipelineSettings enforcing(PipelineSettings settings) {
  settings.observe = false;
  settings.gate = false;
  return settings;
}

}  // namespace

struct Replay::State {
  explicit State(ReplaySettings settings)
      : identity{settings.identity},
        ipv6_prefix{settings.identity.ipv6_prefix},
        repeat_memory{settings.repeat_memory},
        gate{settings.pipeline.gate},
        protection{std::move(settings.protection)},
        pipeline{enforcing(std::move(settings.pipeline)), protection, table} {}

  // It goes by the earliest of many requests, so that one wild time stamp ends nobody's ban.
  void sweep(Time at) {
    earliest = std::min(earliest, at);
    if (++requests % kRequestsPerSweep != 0) return;
    table.sweep(requests / kRequestsPerSweep % BanTable::kShards, earliest,
                earliest - repeat_memory);
    earliest = kNever;
  }

  Identity identity;
  int ipv6_prefix;
  Duration repeat_memory;
  bool gate;
  Protection protection;
  BanTable table{protection};
  Pipeline pipeline;
  ProxyWatch proxies;

  std::vector<ReplayedBan> bans;
  DistinctCounter clients;
  std::uint64_t requests = 0;
  std::uint64_t blocked = 0;
  Time earliest = kNever;
};

Replay::Replay(ReplaySettings settings) : state_{std::make_unique<State>(std::move(settings))} {}
Replay::~Replay() = default;

Verdict Replay::take(Request& request, std::size_t file, std::uint64_t line) {
  State& state = *state_;
  state.identity.resolve(request);
  Verdict verdict = state.pipeline.judge(request);

  state.proxies.note(request, verdict.spared, state.identity);
  if (request.client) {
    state.clients.add(SeededHash{}(Range::client(*request.client, state.ipv6_prefix)));
  }
  state.blocked += verdict.decision == Decision::allow ? 0 : 1;
  if (verdict.lift) state.table.remove(verdict.lift->target, verdict.lift->id);
  for (Ban& ban : verdict.bans) {
    if (state.protection.refuses(ban.target, ban.origin)) continue;
    ban.id = static_cast<BanId>(state.bans.size() + 1);
    state.table.add(ban);
    state.proxies.note_ban(request);
    state.bans.push_back({ban, file, line});
  }
  state.sweep(request.at);
  return verdict;
}

const std::vector<ReplayedBan>& Replay::bans() const { return state_->bans; }
std::uint64_t Replay::clients() const { return state_->clients.count(); }
std::uint64_t Replay::requests_blocked() const { return state_->blocked; }
std::vector<std::string> Replay::warnings() const { return state_->proxies.warnings(state_->gate); }
const Pipeline& Replay::pipeline() const { return state_->pipeline; }

}  // namespace botguard
