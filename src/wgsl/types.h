#pragma once

// WGSL's types, laid out by the rules of its specification's "Memory Layout".

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "wgsl/tokens.h"

namespace gpuwhy::wgsl {

// Types, aliases and constants may nest this deep.
inline constexpr int deepest_type = 64;

struct Type;
using TypeRef = std::shared_ptr<const Type>;

struct Member {
  std::string name;
  TypeRef type;
  uint64_t offset = 0;
  std::optional<uint32_t> location;
};

struct Type {
  // Opaque also stands for what could not be worked out.
  enum class Kind : uint8_t { opaque, f32, f16, i32, u32, vector, matrix, array, structure };

  Kind kind = Kind::opaque;
  std::string text;  // as it was written
  uint64_t size = 0;
  uint64_t alignment = 1;
  // A matrix's elements are its columns. An array whose length is its buffer's has the count 0.
  TypeRef element;
  uint64_t count = 0;
  uint64_t stride = 0;
  std::vector<Member> members;
};

// The first token of each attribute's arguments, by its name.
using Attributes = std::map<std::string_view, size_t>;
// Moves `at` past them.
Attributes read_attributes(const Tokens& tokens, size_t& at);

// A module's structures, aliases and constants, each worked out when it is first needed.
class Declarations {
 public:
  explicit Declarations(const Tokens& tokens) : tokens_(tokens) {}

  // `at` is the keyword.
  void declare(size_t at) { places_.emplace(tokens_[at + 1], at); }
  // These move `at` past what they read.
  TypeRef type(size_t& at, int depth = 0);
  std::optional<int64_t> integer(size_t& at, int depth = 0, size_t precedence = 0);

  std::optional<int64_t> attribute(const Attributes& attributes, std::string_view name, int depth = 0);
  // What a structure's braces or a function's round brackets hold.
  Type members(size_t bracket, int depth = 0);

 private:
  Type built_in(std::string_view name, size_t first_argument, int depth);
  TypeRef declared(size_t keyword, int depth);
  std::optional<int64_t> operand(size_t& at, int depth);

  const Tokens& tokens_;
  std::map<std::string_view, size_t> places_;
  std::map<size_t, TypeRef> types_;
  std::map<size_t, std::optional<int64_t>> constants_;
};

}  // namespace gpuwhy::wgsl
