// A flame graph as files. Names are the program's, and stay text in both.

#include "measure/flame.h"

namespace gpuwhy::measure {
namespace {

constexpr double graph_width = 1200;
constexpr double graph_margin = 10;
constexpr double row_height = 24;
constexpr double title_height = 40;
constexpr double letter_width = 7.3;
constexpr double narrowest_box = 0.2;

// Valid UTF-8, with a space for each control character.
std::string clean_name(std::string_view name) {
  auto text = Json::parse(json_text(name)).get<std::string>();
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  return text;
}

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text)
    escaped += letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : std::string(1, letter);
  // XML has no such characters.
  for (const std::string_view barred : {"\uFFFE", "\uFFFF"}) {
    for (size_t at = 0; (at = escaped.find(barred, at)) != std::string::npos;)
      escaped.replace(at, barred.size(), "\uFFFD");
  }
  return escaped;
}

std::string shortened(const std::string& text, double width) {
  auto letters = static_cast<size_t>(std::max(0.0, (width - 8) / letter_width));
  if (text.size() <= letters) return text;
  if (letters < 4) return "";
  for (--letters; letters > 0 && (text[letters] & 0xc0) == 0x80;) --letters;
  return text.substr(0, letters) + "…";
}

std::string_view color_of(std::string_view level) {
  return level == "pass"        ? "#9ecae1"
         : level == "pipeline"  ? "#a1d99b"
         : level == "stage"     ? "#fdd49e"
         : level == "statement" ? "#fc9272"
                                : "#d9d9d9";
}

void fold(const Flame& flame, const std::string& above, std::string& text) {
  std::string name = clean_name(flame.name);
  std::ranges::replace(name, ';', ',');
  double own = flame.ms;
  for (const Flame& child : flame.children) own -= child.ms;
  if (std::lround(own * 1000) > 0) text += std::format("{}{} {}\n", above, name, std::lround(own * 1000));
  for (const Flame& child : flame.children) fold(child, above + name + ";", text);
}

// Gives the rows that it took.
size_t draw_boxes(const Flame& flame, double x, size_t row, double total_ms, std::string& text) {
  const double width = total_ms > 0 ? flame.ms / total_ms * graph_width : graph_width;
  if (width < narrowest_box) return row;
  const double y = title_height + static_cast<double>(row) * row_height;
  const std::string name = clean_name(flame.name);
  text += std::format(
      R"(<g><title>{}: {:.3f} ms, {:.1f}%{}</title><rect x="{:.2f}" y="{}" width="{:.2f}" height="{}" rx="2" fill="{}" stroke="white" stroke-width="0.5"/>)"
      R"(<text x="{:.2f}" y="{}">{}</text></g>)"
      "\n",
      xml_text(name), flame.ms, 100 * width / graph_width,
      flame.event ? std::format(", event {}", std::to_underlying(*flame.event)) : "", x, y, width, row_height - 1,
      color_of(flame.level), x + 4, y + 16, xml_text(shortened(name, width)));
  size_t rows = row + 1;
  for (const Flame& child : flame.children) {
    rows = std::max(rows, draw_boxes(child, x, row + 1, total_ms, text));
    if (total_ms > 0) x += child.ms / total_ms * graph_width;
  }
  return rows;
}

}  // namespace

std::string folded_stacks(const Flame& root) {
  std::string text;
  for (const Flame& child : root.children) fold(child, "", text);
  return text;
}

std::string flame_svg(const Flame& root, std::string_view title) {
  std::string boxes;
  const size_t rows = draw_boxes(root, graph_margin, 0, root.ms, boxes);
  return std::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="monospace" font-size="12">
<rect width="100%" height="100%" fill="white"/>
<text x="{2}" y="26" font-size="15">{3}</text>
{4}</svg>
)",
      graph_width + 2 * graph_margin, title_height + static_cast<double>(rows) * row_height + graph_margin,
      graph_margin, xml_text(clean_name(title)), boxes);
}

}  // namespace gpuwhy::measure
