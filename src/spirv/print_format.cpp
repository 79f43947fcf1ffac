// The format strings of debugPrintfEXT: C's, with %v3f for a vector and an l for 64 bits.

#include <algorithm>
#include <bit>
#include <cstdio>

#include "base/text.h"
#include "spirv/prints.h"

namespace gpuwhy::spirv {
namespace {

using Kind = PrintArgument::Kind;

constexpr std::string_view for_reals = "aAeEfFgG";
constexpr std::string_view for_bits = "oxX";
constexpr int widest = 99;

// Literal text, and the conversion that follows it.
struct Piece {
  std::string text;
  std::string_view spelling;  // empty if none follows
  std::string flags;
  int width = 0;
  int precision = -1;
  uint32_t components = 1;
  char conversion = 0;
};

// Takes a conversion from just after its %.
bool take_conversion(std::string_view& rest, Piece& piece) {
  const auto take = [&](std::string_view letters) {
    const std::string_view run = rest.substr(0, rest.find_first_not_of(letters));
    rest.remove_prefix(run.size());
    return run;
  };
  const auto number = [&] { return std::min(parse_number<int>(take("0123456789")).value_or(0), widest); };
  piece.flags = take("-+ #0").substr(0, 5);
  piece.width = number();
  if (!take(".").empty()) piece.precision = number();
  if (!take("v").empty()) piece.components = number();
  take("hl");
  if (rest.empty() || !std::string_view("aAeEfFgGdiuoxXps").contains(rest[0])) return false;
  piece.conversion = rest[0];
  rest.remove_prefix(rest.starts_with("ul") ? 2 : 1);
  return true;
}

std::vector<Piece> pieces_of(std::string_view format) {
  std::vector<Piece> pieces(1);
  while (!format.empty()) {
    Piece piece = pieces.back();
    std::string_view rest = format.substr(1);
    if (format[0] == '%' && take_conversion(rest, piece)) {
      piece.spelling = format.substr(0, format.size() - rest.size());
      pieces.back() = std::move(piece);
      pieces.emplace_back();
      format = rest;
    } else {
      const size_t length = format.starts_with("%%") ? 1 : std::min(format.find('%', 1), format.size());
      pieces.back().text += format.substr(0, length);
      format.remove_prefix(format.starts_with("%%") ? 2 : length);
    }
  }
  return pieces;
}

// The format is made here from checked parts, and is never the shader's own text.
std::string with_c_format(const Piece& piece, std::string_view conversion, auto value) {
  std::array<char, 512> text{};
  const std::string format = std::format("%{}*.*{}", piece.flags, conversion);
  std::snprintf(text.data(), text.size(), format.c_str(), piece.width, piece.precision, value);
  return text.data();
}

std::string shown(const Piece& piece, const PrintArgument& argument, uint64_t bits, Json& value) {
  const char asked = piece.conversion;
  const int64_t whole = argument.is_wide ? static_cast<int64_t>(bits) : static_cast<int32_t>(bits);
  const double real =
      argument.is_wide ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<uint32_t>(bits));
  switch (argument.kind) {
    case Kind::boolean: value = bits != 0; break;
    case Kind::sint: value = whole; break;
    case Kind::real: value = json_number(real); break;
    case Kind::address: value = std::format("{:#x}", bits); break;
    default: value = bits;
  }
  if (asked != 0 && for_bits.contains(asked))
    return with_c_format(piece, std::string("ll") + asked, static_cast<unsigned long long>(bits));
  if (asked == 'p' || argument.kind == Kind::address) return std::format("{:#x}", bits);
  if (argument.kind == Kind::real)
    return with_c_format(piece, std::string(1, for_reals.contains(asked) ? asked : 'g'), real);
  Piece plain = piece;
  if (for_reals.contains(asked)) plain.precision = -1;
  return argument.kind == Kind::sint ? with_c_format(plain, "lld", static_cast<long long>(whole))
                                     : with_c_format(plain, "llu", static_cast<unsigned long long>(bits));
}

}  // namespace

Printed printed(const PrintSite& site, std::span<const uint32_t> words) {
  const std::vector<Piece> pieces = pieces_of(site.format);
  Printed result{"", Json::array()};
  std::vector<std::string> texts;
  for (const PrintArgument& argument : site.arguments) {
    const Piece& piece = pieces[std::min(texts.size(), pieces.size() - 1)];
    if (argument.words() == 0 || argument.words() > words.size()) {
      result.values.push_back(argument.kind == Kind::text ? Json(argument.text) : Json());
      texts.push_back(argument.kind == Kind::text ? argument.text : "?");
      continue;
    }
    Json values = Json::array();
    std::vector<std::string> parts;
    for (uint32_t index = 0; index < argument.components; ++index) {
      const uint64_t bits = argument.is_wide ? load<uint64_t>(words.data()) : words[0];
      words = words.subspan(argument.is_wide ? 2 : 1);
      parts.push_back(shown(piece, argument, bits, values.emplace_back()));
    }
    result.values.push_back(argument.components == 1 ? values[0] : values);
    texts.push_back(joined(parts, ", "));
  }
  for (size_t index = 0; index < pieces.size(); ++index) {
    result.text += pieces[index].text;
    if (!pieces[index].spelling.empty()) result.text += index < texts.size() ? texts[index] : pieces[index].spelling;
  }
  return result;
}

std::optional<std::string> mismatch_in(const PrintSite& site) {
  const std::vector<Piece> pieces = pieces_of(site.format);
  if (pieces.size() - 1 != site.arguments.size())
    return std::format("the format takes {} values, but is given {}", pieces.size() - 1, site.arguments.size());
  for (size_t index = 0; const PrintArgument& argument : site.arguments) {
    const Piece& piece = pieces[index++];
    if (argument.kind == Kind::unknown) return std::format("value {} is neither a number nor a vector", index);
    if (piece.components != argument.components)
      return std::format("{} is given {} components", piece.spelling, argument.components);
    const bool is_real = argument.kind == Kind::real;
    if (!for_bits.contains(piece.conversion) && for_reals.contains(piece.conversion) != is_real)
      return std::format("{} is given {}", piece.spelling, is_real ? "a float" : "no float");
  }
  return std::nullopt;
}

}  // namespace gpuwhy::spirv
