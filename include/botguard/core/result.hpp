#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace botguard {

/// One line for an operator, in the form "what: cause; fix".
struct Error {
  std::string message;
};

/// "what: <errno's text>; fix".
Error system_failure(std::string_view what, int error_number, std::string_view fix);

/// A value, or the reason that there is none. `Result<>` carries no value: `return {};` succeeds.
template <class T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(Error error) : state_{std::in_place_index<1>, std::move(error)} {}
  template <class U = T, std::enable_if_t<std::is_convertible_v<U&&, T> &&
                                              !std::is_same_v<std::remove_cvref_t<U>, Result>,
                                          int> = 0>
  Result(U&& value) : state_{std::in_place_index<0>, std::forward<U>(value)} {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }
  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

}  // namespace botguard
