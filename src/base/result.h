#pragma once

#include <expected>
#include <format>
#include <string>
#include <utility>

namespace gpuwhy {

// One line for the user: the cause, then "; " and the next step.
struct Error {
  std::string message;
};

template <class T>
using Result = std::expected<T, Error>;

// Out of line, so that each message costs one call in code size and compile time.
std::unexpected<Error> fail_formatted(std::string_view format, std::format_args args);

template <class... Args>
[[nodiscard]] std::unexpected<Error> fail(std::format_string<const Args&...> format, const Args&... args) {
  return fail_formatted(format.get(), std::make_format_args(args...));
}

template <class T>
T take_value(Result<T>&& result) {
  return *std::move(result);
}
inline void take_value(Result<void>&& /*result*/) {}

}  // namespace gpuwhy

#define GPUWHY_TRY_AS(name, ...)                                \
  __extension__({                                               \
    auto name = (__VA_ARGS__);                                  \
    if (!name) return std::unexpected(std::move(name).error()); \
    ::gpuwhy::take_value(std::move(name));                      \
  })
#define GPUWHY_JOIN_NOW(a, b) a##b
#define GPUWHY_JOIN(a, b) GPUWHY_JOIN_NOW(a, b)

// Gives the value of a Result, or returns its error from the enclosing function.
#define TRY(...) GPUWHY_TRY_AS(GPUWHY_JOIN(tried_, __COUNTER__), __VA_ARGS__)
