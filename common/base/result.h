#pragma once

#include <concepts>
#include <optional>
#include <utility>
#include <variant>

#include "common/base/check.h"
#include "common/base/failure.h"

// Yields the value of a Result, or returns its error from the enclosing function.
#define TRY(expression)                          \
  ({                                             \
    auto tried = (expression);                   \
    if (!tried) return std::move(tried).error(); \
    *std::move(tried);                           \
  })

namespace idlease {

// A value, or the reason why there is none.
template <typename T>
class [[nodiscard]] Result {
 public:
  template <std::convertible_to<T> U = T>
  Result(U&& value) : state_(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Failure error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  bool Is(ErrorCode code) const { return !*this && error().code == code; }

  T& operator*() & { return Get<0>(state_); }
  const T& operator*() const& { return Get<0>(state_); }
  T operator*() && { return std::move(Get<0>(state_)); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

  const Failure& error() const& { return Get<1>(state_); }
  Failure error() && { return std::move(Get<1>(state_)); }

 private:
  template <std::size_t Index>
  static auto& Get(auto& state) {
    auto* held = std::get_if<Index>(&state);
    CHECK(held != nullptr);
    return *held;
  }

  std::variant<T, Failure> state_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Failure error) : error_(std::move(error)) {}

  explicit operator bool() const { return !error_; }
  bool Is(ErrorCode code) const { return error_ && error_->code == code; }
  void operator*() const { CHECK(!error_); }

  const Failure& error() const {
    CHECK(error_);
    return *error_;
  }

 private:
  std::optional<Failure> error_;
};

// Puts `context` before the message of a failure.
inline Failure Within(std::string_view context, const Failure& failure) {
  return Fail(failure.code, "{}: {}", context, failure.message);
}

template <typename T>
Result<T> Within(std::string_view context, Result<T> result) {
  if (result) return result;
  return Within(context, result.error());
}

}  // namespace idlease
