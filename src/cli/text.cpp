#include "cli/text.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/text.h"

namespace gpuwhy::cli {
namespace {

// One long name must not push every other row off the screen.
constexpr size_t widest_column = 72;

size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

bool is_reference(const Json& value) {
  return value.is_object() && value.size() == 3 && value.contains("type") && value.contains("name") &&
         (value.contains("id") || value.contains("object"));
}

bool fits_one_line(const Json& value) {
  const auto simple = [](const Json& one) { return one.is_primitive() || is_reference(one); };
  if (simple(value) || value.empty()) return true;
  if (value.is_array())
    return std::ranges::all_of(value, &Json::is_primitive) || (value.size() == 1 && simple(value[0]));
  return value.size() <= 4 && std::ranges::all_of(value, &Json::is_number);
}

}  // namespace

std::string plain(const Json& value) {
  if (value.is_null()) return "-";
  if (value.is_string()) return printable(value.get_ref<const std::string&>());
  if (value.is_number_float()) {
    // Most are 32-bit floats, whose shortest form has none of the noise of their 64-bit one.
    const auto number = value.get<double>();
    return static_cast<float>(number) == number ? std::format("{}", static_cast<float>(number))
                                                : std::format("{:.7g}", number);
  }
  if (value.is_primitive()) return value.dump();
  if (value.empty()) return "none";
  if (is_reference(value)) {
    if (value.contains("id") && value["id"].is_null() && value["name"] != "") return plain(value["name"]);
    const std::string label = plain(value["type"]) + " " + plain(value.contains("id") ? value["id"] : value["object"]);
    return value["name"] == "" ? label : std::format("{} ({})", label, plain(value["name"]));
  }
  std::vector<std::string> parts;
  for (const auto& [key, inner] : value.items())
    parts.push_back(value.is_object() ? printable(key) + " " + plain(inner) : plain(inner));
  return joined(parts, ", ");
}

std::string counted(const Json& count, std::string_view one, std::string_view many) {
  if (count == 1) return std::format("1 {}", one);
  return many.empty() ? std::format("{} {}s", plain(count), one) : std::format("{} {}", plain(count), many);
}

void Text::append(std::string_view text, Style style) {
  constexpr auto codes = std::to_array<std::string_view>({"", "1", "2", "32", "31", "36"});
  text_ += coloured_ && style != Style::none ? std::format("\x1b[{}m{}\x1b[0m", codes[static_cast<size_t>(style)], text)
                                             : std::string(text);
}

void Text::line(std::string_view text, Style style) {
  append(text, style);
  text_ += '\n';
}

void Text::table(const Row& header, const std::vector<Row>& rows) {
  if (rows.empty()) return;
  std::vector<size_t> widths(std::max(header.size(), std::ranges::max(rows | std::views::transform(&Row::size))));
  std::vector<bool> numeric(widths.size(), true);
  for (size_t column = 0; column < header.size(); ++column) widths[column] = width_of(header[column].text);
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string& text = row[column].text;
      widths[column] = std::max(widths[column], std::min(width_of(text), widest_column));
      if (!text.empty() && text != "-" && !parse_number<double>(text)) numeric[column] = false;
    }
  }
  const auto print = [&](const Row& row, bool is_header) {
    size_t spaces = 0;
    for (size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      const size_t padding = widths[column] - std::min(widths[column], width_of(cell.text));
      if (numeric[column]) spaces += padding;
      if (!cell.text.empty()) {
        text_.append(std::exchange(spaces, 0), ' ');
        append(cell.text, is_header ? Style::faint : cell.style);
      }
      spaces += (numeric[column] ? 0 : padding) + 2;
    }
    text_ += '\n';
  };
  if (!header.empty()) print(header, true);
  for (const Row& row : rows) print(row, false);
}

void Text::outline(const Json& value, size_t depth) {
  if (value.is_primitive()) return line(std::string(2 * depth, ' ') + plain(value));
  for (const auto& [key, inner] : value.items()) {
    text_.append(2 * depth, ' ');
    append(value.is_array() ? "[" + key + "]" : printable(key) + ":", Style::faint);
    line(fits_one_line(inner) ? " " + plain(inner) : "");
    if (!fits_one_line(inner)) outline(inner, depth + 1);
  }
}

void Text::note_rest(size_t shown, const Json& total) {
  if (total == 0) line("none", Style::faint);
  if (total > shown)
    line(std::format("{} of {} shown; --offset and --limit give the rest", shown, plain(total)), Style::faint);
}

}  // namespace gpuwhy::cli
