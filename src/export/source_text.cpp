#include "export/source_text.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>

#include "base/text.h"

namespace gpuwhy::repro {
namespace {

constexpr size_t longest_words = 48;
constexpr size_t widest_braces = 90;
// Longer items get a line each.
constexpr size_t longest_shared_item = 24;

// What is invisible, ends a line or reorders one.
bool misleads(char32_t point) {
  return point < 0xa1 || point == 0xad || point == 0x61c || (point >= 0x2000 && point <= 0x200f) ||
         (point >= 0x2028 && point <= 0x202f) || (point >= 0x2060 && point <= 0x206f) || point == 0xfeff;
}

// The length of the UTF-8 character above ASCII that the text starts with, or 0 if that must be escaped.
size_t plain_character_length(std::string_view text) {
  const size_t length = std::countl_one(static_cast<uint8_t>(text[0]));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t point = static_cast<uint8_t>(text[0]) & (0x7f >> length);
  for (const uint8_t byte : text.substr(1, length - 1)) {
    if (byte >> 6 != 2) return 0;
    point = point << 6 | (byte & 0x3f);
  }
  const size_t shortest = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
  const bool is_valid = length == shortest && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff);
  return is_valid && !misleads(point) ? length : 0;
}

}  // namespace

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const char before = literal.back();
    const bool makes_comment = (letter == '/' && before == '*') || (letter == '*' && before == '/');
    if (letter == '"' || letter == '\\' || (letter == '?' && before == '?')) {
      literal += {'\\', letter};
    } else if (letter == '\n') {
      literal += "\\n";
    } else if (letter >= ' ' && letter <= '~' && !makes_comment) {
      literal += letter;
    } else if (const size_t length = plain_character_length(text.substr(at))) {
      literal += text.substr(at, length);
      at += length - 1;
    } else {
      literal += std::format("\\{:03o}", static_cast<uint8_t>(letter));  // unlike \x, it takes no more digits
    }
  }
  return literal + '"';
}

std::string identifier_words(std::string_view name) {
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  std::string words;
  bool in_word = false;
  for (size_t at = 0; at < name.size() && words.size() < longest_words; ++at) {
    const bool is_upper = name[at] >= 'A' && name[at] <= 'Z';
    const bool is_kept = is_upper || is_lower(name[at]) || (name[at] >= '0' && name[at] <= '9');
    if (is_kept && (!in_word || (is_upper && is_lower(name[at - 1])))) words += '_';
    if (is_kept) words += is_upper ? static_cast<char>(name[at] - 'A' + 'a') : name[at];
    in_word = is_kept;
  }
  return words;
}

std::string float_literal(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (bits != 0 && !std::isnormal(value)) return bits == 1U << 31 ? "-0.0f" : std::format("float_of({:#x})", bits);
  if (std::abs(value) < 1e6F && std::trunc(value) == value) return std::to_string(static_cast<int>(value));
  const std::string digits = std::format("{}", value);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

bool looks_like_float(uint32_t bits) {
  const float size = std::abs(std::bit_cast<float>(bits));
  return size == 0 || (size > 1e-12F && size < 1e12F);
}

std::string braced(std::span<const std::string> items, size_t depth) {
  size_t length = 0;
  size_t longest = 0;
  for (const std::string& item : items) {
    length += item.contains('\n') ? widest_braces : item.size() + 2;
    longest = std::max(longest, item.starts_with('.') ? widest_braces : item.size());
  }
  if (length < widest_braces) return "{" + joined(items, ", ") + "}";
  const std::string margin = "\n" + std::string(2 * (depth + 1), ' ');
  // Four to a line, as vectors and matrices are.
  const size_t in_a_line = longest <= longest_shared_item ? 4 : 1;
  std::string text = "{";
  for (size_t index = 0; index < items.size(); ++index)
    text.append(index % in_a_line == 0 ? margin : " ").append(items[index]).append(",");
  return text.append(margin, 0, margin.size() - 2) + "}";
}

}  // namespace gpuwhy::repro
