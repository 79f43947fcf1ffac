#pragma once

#include <cctype>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace gpuwhy {

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

inline std::string replaced(std::string_view text, std::string_view old, std::string_view with) {
  std::string result;
  for (size_t place = 0; (place = text.find(old)) != std::string_view::npos; text.remove_prefix(place + old.size()))
    result.append(text.substr(0, place)).append(with);
  return result.append(text);
}

template <class Parts>
std::string joined(Parts&& parts, std::string_view separator) {
  std::string text;
  for (bool first = true; const auto& part : parts) {
    if (!first) text += separator;
    text += part;
    first = false;
  }
  return text;
}

// Nothing unless all of the text is the number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace gpuwhy
