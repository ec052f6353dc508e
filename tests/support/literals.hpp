#pragma once

#include <ostream>
#include <string_view>

#include "botguard/core/address.hpp"
#include "botguard/core/time.hpp"

namespace botguard {

inline std::ostream& operator<<(std::ostream& out, const Address& address) {
  return out << address.to_string();
}
inline std::ostream& operator<<(std::ostream& out, const Range& range) {
  return out << range.to_string();
}

namespace testing {

// Each throws on a typing mistake, which fails the test.
inline Address address(std::string_view text) { return Address::parse(text).value(); }
inline Range range(std::string_view text) { return *Range::parse(text); }
inline Time time_at(std::string_view text) { return parse_time(text).value(); }

/// The message of a failed Result, or "" for a good one.
template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "" : result.error().message;
}

}  // namespace testing
}  // namespace botguard
