#include "import/exports/numbers.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "import/exports/cells.h"

namespace gpuwhy::import {
namespace {

using Form = Number::Form;

constexpr size_t longest_number = 64;
constexpr auto words_for_nothing = std::to_array<std::string_view>({"", "-", "n/a", "#n/a", "na", "nan", "null"});
// No-break spaces in UTF-8 and in Windows-1252, and the Swiss apostrophe.
constexpr auto group_spaces = std::to_array<std::string_view>({"\xc2\xa0", "\xe2\x80\xaf", "\xa0", "'"});

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos;) text.replace(at, from.size(), to);
}

// Takes the marks out of 1,234,567 or India's 12,34,567. False if they are not where groups have them.
bool ungroup(std::string& whole, char mark) {
  const size_t first = whole.find(mark);
  if (first == std::string::npos) return true;
  if (first == 0 || first > 3 || whole.size() - whole.rfind(mark) != 4) return false;
  for (size_t at = first, next = 0; (next = whole.find(mark, at + 1)) != std::string::npos; at = next) {
    if (next - at != 3 && next - at != 4) return false;
  }
  std::erase(whole, mark);
  return true;
}

char other_mark(char mark) {
  return mark == '.' ? ',' : '.';
}

}  // namespace

Number read_any_number(std::string_view cell, char decimal_mark) {
  if (cell == " -1" || cell == "-1") return {Form::number, 0, -1};
  std::string text = lower_case(text_of(cell));
  if (std::ranges::contains(words_for_nothing, text)) return {};
  if (text.size() > longest_number) return {Form::text};
  if (text.ends_with('%')) text = std::string(stripped(std::string_view(text).substr(0, text.size() - 1)));
  replace_all(text, "\xe2\x88\x92", "-");
  for (const std::string_view space : group_spaces) replace_all(text, space, " ");
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.erase(0, 1);

  const size_t exponent_at = std::min(text.find('e'), text.size());
  const std::string exponent = text.substr(exponent_at);
  std::string whole = text.substr(0, exponent_at);
  if (whole.find_first_not_of("0123456789., ") != std::string::npos) return {Form::text};

  Number number{Form::number};
  std::string fraction;
  if (const size_t last = whole.find_last_of(".,"); last != std::string::npos) {
    const char mark = whole[last];
    const bool repeats = whole.find(mark) != last;
    const bool could_group = exponent.empty() && whole.size() - last == 4 && last >= 1 && last <= 3 &&
                             whole[0] != '0' && whole.find_first_of("., ") == last;
    if (could_group && decimal_mark == 0) return {Form::ambiguous, mark};
    const char decimal = repeats ? other_mark(mark) : could_group ? decimal_mark : mark;
    if (!could_group) number.mark = decimal;
    if (decimal == mark) {
      fraction = "." + whole.substr(last + 1);
      whole.resize(last);
    }
    if (!ungroup(whole, other_mark(decimal))) return {Form::text};
  }
  if (!ungroup(whole, ' ')) return {Form::text};
  const std::optional<double> value = parse_number<double>(whole + fraction + exponent);
  if (!value || !std::isfinite(*value)) return {Form::text};
  number.value = negative && *value != 0 ? -*value : *value;
  return number;
}

}  // namespace gpuwhy::import
