#include "ledger.hpp"

#include <algorithm>

#include "botguard/core/text.hpp"

namespace botguard::fleet {
namespace {

Record record_of(std::string_view lines) {
  Record record;
  for (const std::string_view line : split(lines, '\n')) {
    if (const auto fact = decode(line)) record.merge(*fact);
  }
  return record;
}

std::vector<Fact> without(std::vector<Fact> facts, const std::vector<Fact>& others) {
  std::erase_if(facts,
                [&](const Fact& fact) { return std::ranges::find(others, fact) != others.end(); });
  return facts;
}

}  // namespace

Record Ledger::find(const Subject& subject, Time now) const {
  const auto found = store_.all().find(subject.key());
  if (found == store_.all().end()) return {};
  Record record = record_of(found->second);
  record.forget_ended(now);
  return record;
}

Ledger::Outcome Ledger::merge(const Fact& fact, Time now) {
  Outcome outcome{.record = find(fact.subject, now)};
  if (fact.forgotten_at() <= now) return outcome;
  const std::string key = fact.subject.key();
  outcome.full = full() && !store_.all().contains(key);
  std::vector<Fact> before = outcome.record.facts();
  if (outcome.full || std::ranges::find(before, fact) != before.end()) return outcome;

  outcome.record.merge(fact);
  const std::vector<Fact> after = outcome.record.facts();
  outcome.added = without(after, before);
  before.push_back(fact);
  outcome.retired = without(std::move(before), after);
  if (!outcome.added.empty()) save(key, outcome.record);
  return outcome;
}

std::optional<Record> Ledger::next(std::string& cursor, Time now) {
  const auto found = store_.all().upper_bound(cursor);
  if (found == store_.all().end()) return std::nullopt;
  cursor = found->first;
  const Record stored = record_of(found->second);
  Record record = stored;
  record.forget_ended(now);
  if (record != stored || record == Record{}) save(cursor, record);
  return record;
}

void Ledger::save(const std::string& key, const Record& record) {
  std::string lines;
  for (const Fact& fact : record.facts()) lines += (lines.empty() ? "" : "\n") + encode(fact);
  lines.empty() ? store_.erase(key) : store_.save(key, std::move(lines));
}

}  // namespace botguard::fleet
