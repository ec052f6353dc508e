#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "botguard/core/ban.hpp"

// What hosts tell each other, and how it adds up. No clock, no I/O.
//
// A fact never changes. It is a grant (a ban or a whitelist entry) or a lift, about one subject. A
// lift ends each grant of its subject that is stamped no later. So facts may arrive in any order,
// any number of times, by way of any host.
namespace botguard::fleet {

/// Hosts whose clocks differ by less agree on what came first, even while they are cut off.
inline constexpr Duration kSkew = std::chrono::minutes{1};
/// The longest that a lift is remembered, however long its grant would have lasted.
inline constexpr Duration kLiftMemory = std::chrono::days{365};
inline constexpr std::size_t kMostGrants = 8;

struct Subject {
  Range target;
  /// The rule of a ban. Empty for a whitelist entry.
  std::string rule;

  bool is_ban() const { return !rule.empty(); }
  std::string key() const;

  friend bool operator==(const Subject&, const Subject&) = default;
};

struct Fact {
  Subject subject;
  bool lift = false;
  /// Orders a subject's facts. It follows the clock, but never falls behind a fact already known.
  Time stamp;
  /// When the grant ends. For a lift, when the longest grant that it ended would have.
  Time until;

  // Only for a grant.
  Time start;
  BanKind kind = BanKind::attack;
  /// On the host that made it: a rule, a command or a forced command.
  Origin origin = Origin::command;
  std::string host;
  std::string reason;
  std::string evidence;

  /// From then on it says nothing, and nobody keeps it.
  Time forgotten_at() const;

  friend bool operator==(const Fact&, const Fact&) = default;
};

/// All that matters of one subject.
struct Record {
  std::optional<Fact> lift;
  /// Those that the lift left standing, from the newest and shortest to the oldest and longest.
  std::vector<Fact> grants;

  void merge(const Fact& fact);
  void forget_ended(Time now);
  std::vector<Fact> facts() const;

  /// The stamp for a grant that starts at `start`: later than all that is known.
  Time next_stamp(Time start) const;
  /// The lift of `grant` and of all that is known. It also ends what other hosts granted unheard,
  /// if that was surely before `now`.
  Fact lift_of(const Fact& grant, Time now) const;
  /// The grant with these times, if it stands.
  const Fact* find(Time start, Time until) const;
  /// Whether the lift has ended a host's own copy of a grant with these times.
  bool ended(Time start, Time until) const;

  friend bool operator==(const Record&, const Record&) = default;
};

/// One line. The fact's text must be printable.
std::string encode(const Fact& fact);
/// Empty unless the line has the form of a fact. Its text is made printable.
std::optional<Fact> decode(std::string_view line);
/// False for what no sound host would say: a time in the far future, an unforced ban on half the
/// internet.
bool is_credible(const Fact& fact, Time now);

}  // namespace botguard::fleet
