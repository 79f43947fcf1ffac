#include "wgsl/tokens.h"

#include <algorithm>
#include <cctype>

namespace gpuwhy::wgsl {
namespace {

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool is_in_word(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return std::isalnum(byte) != 0 || letter == '_' || byte >= 0x80;
}

// Block comments nest.
size_t comment_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  size_t at = 0;
  for (size_t depth = 0; at < text.size() && (depth > 0 || (at == 0 && text.starts_with("/*")));) {
    const std::string_view pair = text.substr(at, 2);
    if (pair == "/*") ++depth;
    if (pair == "*/") --depth;
    at += pair == "/*" || pair == "*/" ? 2 : 1;
  }
  return at;
}

size_t token_length(std::string_view text) {
  const bool number = is_digit(text[0]);
  size_t length = 0;
  while (length < text.size() && (is_in_word(text[length]) || (number && text[length] == '.'))) ++length;
  return std::max<size_t>(length, 1);
}

}  // namespace

Tokens::Tokens(std::string_view source) : source_(source) {
  std::vector<size_t> open;
  for (std::string_view rest = source; !rest.empty();) {
    if (const size_t skipped = std::isspace(static_cast<unsigned char>(rest[0])) != 0 ? 1 : comment_length(rest)) {
      rest.remove_prefix(skipped);
      continue;
    }
    all_.push_back(rest.substr(0, token_length(rest)));
    ends_.push_back(all_.size());
    if (std::string_view("([{").contains(rest[0])) open.push_back(all_.size() - 1);
    if (std::string_view(")]}").contains(rest[0]) && !open.empty()) {
      ends_[open.back()] = all_.size();
      open.pop_back();
    }
    rest.remove_prefix(all_.back().size());
  }
  for (const size_t unclosed : open) ends_[unclosed] = all_.size();
}

size_t Tokens::offset_of(size_t index) const {
  return index < all_.size() ? all_[index].data() - source_.data() : source_.size();
}

bool Tokens::is_name(size_t index) const {
  return index < all_.size() && is_in_word(all_[index][0]) && !is_digit(all_[index][0]);
}

size_t Tokens::after_template(size_t index) const {
  if ((*this)[index] != "<") return index;
  for (size_t depth = 0; index < size() && all_[index] != ";" && all_[index] != ")"; index = after(index)) {
    if (all_[index] == "<") ++depth;
    if (all_[index] == ">" && --depth == 0) return index + 1;
  }
  return index;
}

size_t Tokens::find(size_t index, std::string_view signs) const {
  while (index < size() && !signs.contains(all_[index][0])) index = after(index);
  return std::min(index, size());
}

}  // namespace gpuwhy::wgsl
