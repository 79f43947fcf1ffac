#include "wgsl/types.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/bytes.h"

namespace gpuwhy::wgsl {
namespace {

using Kind = Type::Kind;

// Sizes and constants beyond it count as unknown, so that no sum overflows.
constexpr int64_t largest_number = int64_t{1} << 31;
constexpr size_t most_tokens_of_a_name = 32;

TypeRef shared(Type type) {
  return std::make_shared<const Type>(std::move(type));
}

Type scalar_named(std::string_view name) {
  if (name == "f16" || name == "h") return {Kind::f16, "f16", 2, 2};
  if (name == "f32" || name == "f") return {Kind::f32, "f32", 4, 4};
  if (name == "i32" || name == "i") return {Kind::i32, "i32", 4, 4};
  if (name == "u32" || name == "u") return {Kind::u32, "u32", 4, 4};
  return {};
}

Type vector_of(const TypeRef& scalar, uint64_t count) {
  if (scalar->kind == Kind::opaque) return {};
  return {Kind::vector, "", count * scalar->size, (count == 2 ? 2 : 4) * scalar->size, scalar, count, scalar->size};
}

Type list_of(Kind kind, const TypeRef& element, uint64_t count) {
  const uint64_t stride = round_up(element->size, element->alignment);
  if (stride == 0 || stride > largest_number || count * stride > largest_number) return {};
  return {kind, "", count * stride, element->alignment, element, count, stride};
}

std::optional<int64_t> literal(std::string_view text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (text.ends_with('u') || text.ends_with('i')) text.remove_suffix(1);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin() + (hex ? 2 : 0), text.end(), value, hex ? 16 : 10);
  return error == std::errc() && end == text.end() && value <= largest_number ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> calculate(int64_t left, char sign, int64_t right) {
  if ((sign == '/' || sign == '%') && right == 0) return std::nullopt;
  const int64_t result = sign == '+'   ? left + right
                         : sign == '-' ? left - right
                         : sign == '*' ? left * right
                         : sign == '/' ? left / right
                                       : left % right;
  return std::abs(result) <= largest_number ? std::optional(result) : std::nullopt;
}

}  // namespace

Attributes read_attributes(const Tokens& tokens, size_t& at) {
  Attributes attributes;
  while (tokens[at] == "@") {
    attributes[tokens[at + 1]] = at + 3;
    at = tokens[at + 2] == "(" ? tokens.after(at + 2) : at + 2;
  }
  return attributes;
}

std::optional<int64_t> Declarations::attribute(const Attributes& attributes, std::string_view name, int depth) {
  const auto found = attributes.find(name);
  if (found == attributes.end()) return std::nullopt;
  size_t at = found->second;
  const std::optional<int64_t> value = integer(at, depth);
  return value >= 0 && (tokens_[at] == ")" || tokens_[at] == ",") ? value : std::nullopt;
}

std::optional<int64_t> Declarations::operand(size_t& at, int depth) {
  if (tokens_[at] == "u32" || tokens_[at] == "i32") ++at;
  const size_t first = std::exchange(at, tokens_.after(at));
  const auto whole = [&](size_t from, std::string_view end) {
    const std::optional<int64_t> value = integer(from, depth + 1);
    return tokens_[from] == end ? value : std::nullopt;
  };
  if (tokens_[first] == "(") return whole(first + 1, ")");
  const auto place = places_.find(tokens_[first]);
  if (place == places_.end() || tokens_[place->second] != "const") return literal(tokens_[first]);
  const auto [constant, added] = constants_.try_emplace(place->second);
  if (added) constant->second = whole(tokens_.find(place->second, "=;") + 1, ";");
  return constant->second;
}

std::optional<int64_t> Declarations::integer(size_t& at, int depth, size_t precedence) {
  constexpr auto signs = std::to_array<std::string_view>({"+-", "*/%"});
  if (depth > deepest_type) return std::nullopt;
  if (precedence == signs.size()) return operand(at, depth);
  std::optional<int64_t> value = integer(at, depth, precedence + 1);
  while (value && tokens_[at].size() == 1 && signs[precedence].contains(tokens_[at])) {
    const char sign = tokens_[at++][0];
    const std::optional<int64_t> right = integer(at, depth, precedence + 1);
    value = right ? calculate(*value, sign, *right) : std::nullopt;
  }
  return value;
}

Type Declarations::members(size_t bracket, int depth) {
  Type made{.kind = Kind::structure};
  const size_t end = tokens_.after(bracket) - 1;
  for (size_t at = bracket + 1; at < end; ++at) {
    const Attributes attributes = read_attributes(tokens_, at);
    if (tokens_[at + 1] != ":") break;
    Member member{std::string(tokens_[at])};
    at += 2;
    member.type = type(at, depth + 1);
    member.location = attribute(attributes, "location", depth + 1);
    const auto given = [&](std::string_view name, uint64_t usual) -> uint64_t {
      return attributes.contains(name) ? attribute(attributes, name, depth + 1).value_or(0) : usual;
    };
    const uint64_t alignment = given("align", member.type->alignment);
    // All that follows a member of unknown size lies at an unknown place.
    if (member.type->kind == Kind::opaque || alignment == 0 || given("size", 1) == 0) made.kind = Kind::opaque;
    member.offset = round_up(made.size, std::max<uint64_t>(alignment, 1));
    made.size = member.offset + given("size", member.type->size);
    made.alignment = std::max(made.alignment, alignment);
    made.members.push_back(std::move(member));
  }
  made.size = round_up(made.size, made.alignment);
  if (made.size > largest_number) made = {};
  return made;
}

TypeRef Declarations::declared(size_t keyword, int depth) {
  // A type that holds itself finds this opaque one.
  const auto [known, added] = types_.try_emplace(keyword, shared({}));
  if (!added) return known->second;
  size_t aliased = keyword + 3;
  if (tokens_[keyword] != "struct") return known->second = type(aliased, depth + 1);
  Type structure = members(keyword + 2, depth);
  structure.text = tokens_[keyword + 1];
  return known->second = shared(std::move(structure));
}

Type Declarations::built_in(std::string_view name, size_t first_argument, int depth) {
  size_t at = first_argument;
  const auto element = [&](size_t suffix) {
    return name.size() > suffix ? shared(scalar_named(name.substr(suffix))) : type(at, depth + 1);
  };
  const auto is_count = [&](size_t place) { return name.size() > place && name[place] >= '2' && name[place] <= '4'; };
  if (name == "atomic") return *type(at, depth + 1);
  if (name.starts_with("vec") && is_count(3)) return vector_of(element(4), name[3] - '0');
  if (name.starts_with("mat") && is_count(3) && is_count(5))
    return list_of(Kind::matrix, shared(vector_of(element(6), name[5] - '0')), name[3] - '0');
  if (name != "array") return name.size() == 3 ? scalar_named(name) : Type{};
  const TypeRef held = type(at, depth + 1);
  if (tokens_[at] != "," || tokens_[++at] == ">") return list_of(Kind::array, held, 0);
  const std::optional<int64_t> count = integer(at, depth + 1);
  return count > 0 && (tokens_[at] == ">" || tokens_[at] == ",") ? list_of(Kind::array, held, *count) : Type{};
}

TypeRef Declarations::type(size_t& at, int depth) {
  const size_t first = std::exchange(at, tokens_.after_template(at + 1));
  if (depth > deepest_type) return shared({});
  if (const auto place = places_.find(tokens_[first]); place != places_.end()) return declared(place->second, depth);
  Type made = built_in(tokens_[first], first + 2, depth);
  made.text.clear();
  for (size_t index = first; index < std::min(at, first + most_tokens_of_a_name); ++index)
    made.text += tokens_[index] == "," ? ", " : tokens_[index];
  return shared(std::move(made));
}

}  // namespace gpuwhy::wgsl
