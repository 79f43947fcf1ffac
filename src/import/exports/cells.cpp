#include "import/exports/cells.h"

#include <cctype>
#include <cstdint>

namespace gpuwhy::import {
namespace {

// A quote that is never closed must not swallow the rows after it.
constexpr ptrdiff_t longest_cell_of_lines = 4096;
constexpr size_t longest_excerpt = 40;
constexpr std::string_view no_break_space = "\xc2\xa0";

bool is_blank(char letter) {
  return letter == ' ' || letter == '\0' || letter == '\t' || letter == '\r' || letter == '\n';
}

}  // namespace

RowReader::RowReader(std::string_view text, char separator)
    : at_(text.data()), end_(text.data() + text.size()), separator_(separator) {
  for (const char letter : {separator, '\r', '\n'}) ends_cell_[static_cast<uint8_t>(letter)] = true;
}

const char* RowReader::after_quoted(const char* open) {
  size_t lines = 0;
  bool has_stray_quote = false;
  for (const char* at = open + 1; at < end_; ++at) {
    if (*at == '\r' || *at == '\n') {
      if (has_stray_quote) return nullptr;
      if (*at == '\r' || at[-1] != '\r') ++lines;
    }
    if (lines > 0 && at - open > longest_cell_of_lines) return nullptr;
    if (*at != '"') continue;
    if (at + 1 < end_ && at[1] == '"') {
      ++at;
      continue;
    }
    const char* after = at + 1;
    while (after < end_ && (*after == ' ' || *after == '\0')) ++after;
    if (after == end_ || ends_cell_[static_cast<uint8_t>(*after)]) {
      next_line_ += lines;
      return after;
    }
    if (lines > 0) return nullptr;
    has_stray_quote = true;
  }
  return nullptr;
}

bool RowReader::next() {
  if (at_ == end_) return false;
  cells_.clear();
  line_ = next_line_++;
  const char* at = at_;
  const char* const end = end_;
  for (bool quotes_close = true;; ++at) {
    const char* const start = at;
    while (at < end && *at == ' ') ++at;
    if (at < end && *at == '"' && quotes_close) [[unlikely]] {
      const char* after = after_quoted(at);
      quotes_close = after != nullptr;
      if (quotes_close) at = after;
    }
    while (at < end && !ends_cell_[static_cast<uint8_t>(*at)]) ++at;
    if (cells_.size() == most_cells) [[unlikely]] {
      while (at < end && *at != '\r' && *at != '\n') ++at;
    }
    cells_.emplace_back(start, at);
    if (at == end || *at != separator_) break;
  }
  has_line_end_ = at < end;
  if (at < end && *at == '\r') ++at;
  if (at < end && *at == '\n') ++at;
  at_ = at;
  return true;
}

std::string_view stripped(std::string_view text) {
  while (!text.empty()) {
    if (is_blank(text.front())) {
      text.remove_prefix(1);
    } else if (is_blank(text.back())) {
      text.remove_suffix(1);
    } else if (text.starts_with(no_break_space)) {
      text.remove_prefix(no_break_space.size());
    } else if (text.ends_with(no_break_space)) {
      text.remove_suffix(no_break_space.size());
    } else {
      break;
    }
  }
  return text;
}

std::string_view unquoted(std::string_view cell, std::string& storage) {
  std::string_view text = stripped(cell);
  if (text.size() < 2 || text.front() != '"' || text.back() != '"') return cell;
  text = text.substr(1, text.size() - 2);
  if (!text.contains('"')) return text;
  std::string single;
  for (size_t index = 0; index < text.size(); ++index) {
    single += text[index];
    if (text.substr(index).starts_with("\"\"")) ++index;
  }
  return storage = std::move(single);
}

std::string text_of(std::string_view cell) {
  std::string storage;
  return std::string(stripped(unquoted(cell, storage)));
}

std::string letters_of(std::string_view text) {
  std::string letters;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0) letters += static_cast<char>(std::tolower(byte));
  }
  return letters;
}

std::string excerpt(std::string_view text) {
  if (text.size() <= longest_excerpt) return std::string(text);
  size_t size = longest_excerpt;
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;
  return std::string(text.substr(0, size)) + "...";
}

}  // namespace gpuwhy::import
