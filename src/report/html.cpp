#include "report/html.h"

#include <format>

#include "base/base64.h"

namespace gpuwhy::report {

Html::Html(std::string_view text) {
  // By way of JSON, which replaces what is not UTF-8.
  for (const char letter : Json::parse(json_text(text)).get<std::string>()) {
    const auto code = static_cast<unsigned char>(letter);
    if (std::string_view("&<>\"'").contains(letter)) {
      markup_ += std::format("&#{};", code);
    } else {
      markup_ += code < ' ' ? ' ' : letter;
    }
  }
}

Html Html::tag(const char* name, const Html& inside) {
  const std::string_view start(name);
  Html whole;
  whole.markup_ = std::format("<{}>{}</{}>", start, inside.markup_, start.substr(0, start.find(' ')));
  return whole;
}

Html Html::picture(std::string_view png, const std::string& description) {
  Html whole;
  whole.markup_ = std::format(R"(<img alt="{}" src="data:image/png;base64,{}">)", Html(description).markup_,
                              to_base64(text_bytes(png)));
  return whole;
}

Html table_of(const std::vector<Html>& header, const std::vector<std::vector<Html>>& rows) {
  const auto row_of = [](const char* cell, const std::vector<Html>& cells) {
    Html row;
    for (const Html& one : cells) row += Html::tag(cell, one);
    return Html::tag("tr", row);
  };
  Html body = header.empty() ? Html() : row_of("th", header);
  for (const auto& cells : rows) body += row_of("td", cells);
  return rows.empty() ? Html() : Html::tag("table", body);
}

}  // namespace gpuwhy::report
