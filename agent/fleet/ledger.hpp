#pragma once

#include <functional>
#include <optional>
#include <string>

#include "botguard/core/bookmarks.hpp"
#include "fact.hpp"

namespace botguard::fleet {

/// Every fact that this host knows, whether or not it acts on it. It lives in bookmarks, so it
/// commits in one transaction with the bans that it describes.
class Ledger {
 public:
  static constexpr std::size_t kMostSubjects = 2'000'000;

  /// What Redis needs to hear after a merge.
  struct Outcome {
    Record record;
    std::vector<Fact> added;
    /// Made pointless by another fact.
    std::vector<Fact> retired;
    /// Nothing was merged, as there is no room for another subject.
    bool full = false;
  };

  explicit Ledger(Bookmarks& store, std::size_t capacity = kMostSubjects)
      : store_{store}, capacity_{capacity} {}

  Record find(const Subject& subject, Time now) const;
  /// Never refuses a fact about a subject that it holds, so a lift always finds room.
  Outcome merge(const Fact& fact, Time now);
  /// For walks, which start with an empty `cursor`: moves it on, and returns that subject's record.
  /// Drops on the way what has ended.
  std::optional<Record> next(std::string& cursor, Time now);

  std::size_t size() const { return store_.all().size(); }
  bool full() const { return size() >= capacity_; }

 private:
  void save(const std::string& key, const Record& record);

  Bookmarks& store_;
  std::size_t capacity_;
};

}  // namespace botguard::fleet
