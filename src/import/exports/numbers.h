#pragma once

// Numbers as PIX writes them, and as a spreadsheet in any locale saves them again.

#include <cstdint>
#include <string_view>

namespace gpuwhy::import {

struct Number {
  enum class Form : uint8_t {
    empty,  // or a word for that, such as n/a
    number,
    text,
    ambiguous,  // such as 1,234 while the decimal mark is not known
  };

  Form form = Form::empty;
  char mark = 0;  // the decimal mark that this cell proves, or the mark that makes it ambiguous
  double value = 0;
};

Number read_any_number(std::string_view cell, char decimal_mark);

// `decimal_mark` is 0 while it is not known. The value is finite.
inline Number read_number(std::string_view cell, char decimal_mark) {
  constexpr size_t most_exact_digits = 15;
  std::string_view digits = cell;
  if (digits.starts_with(' ')) digits.remove_prefix(1);
  if (digits.empty()) return {};
  if (digits.size() > most_exact_digits) return read_any_number(cell, decimal_mark);
  int64_t value = 0;
  for (const char digit : digits) {
    if (digit < '0' || digit > '9') return read_any_number(cell, decimal_mark);
    value = value * 10 + (digit - '0');
  }
  return {Number::Form::number, 0, static_cast<double>(value)};
}

}  // namespace gpuwhy::import
