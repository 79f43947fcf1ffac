#pragma once

// Pieces of C++. All that comes from a capture goes through string_literal() or identifier_words().

#include <span>
#include <string>
#include <vector>

namespace gpuwhy::repro {

// Of any bytes. It is one line, and is as safe in a comment of either kind as in code.
std::string string_literal(std::string_view text);
// Such as "_shadow_map" for "Shadow map": only lower-case ASCII and digits, with one underscore before each word.
std::string identifier_words(std::string_view name);

// An expression of exactly this value.
std::string float_literal(float value);
// Whether these bits are likelier a float than an integer.
bool looks_like_float(uint32_t bits);

// Items between braces, on one line if they are short. `depth` is the indentation of the line that opens them.
std::string braced(std::span<const std::string> items, size_t depth);

}  // namespace gpuwhy::repro
