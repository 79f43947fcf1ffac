#pragma once

// Builds HTML in which a program's own text can only ever be text.

#include <string>
#include <vector>

#include "base/json.h"

namespace gpuwhy::report {

class Html {
 public:
  // NOLINTBEGIN(google-explicit-constructor): whatever is not built by tag() is escaped
  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  // NOLINTEND(google-explicit-constructor)

  // `name` is a literal, such as "p" or "p class=note".
  static Html tag(const char* name, const Html& inside);
  static Html picture(std::string_view png, const std::string& description);

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  friend Html operator+(Html first, const Html& second) { return std::move(first += second); }

  [[nodiscard]] const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

// Nothing for a table with no rows.
Html table_of(const std::vector<Html>& header, const std::vector<std::vector<Html>>& rows);

}  // namespace gpuwhy::report
