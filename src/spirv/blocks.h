#pragma once

// The values in a uniform, storage or push-constant block, by the layout that its decorations give.

#include <functional>

#include "base/json.h"
#include "spirv/shader.h"

namespace gpuwhy::spirv {

// One block gives at most this many values, and its types may nest this deep.
inline constexpr uint64_t most_block_values = 1 << 16;
inline constexpr int deepest_block = 32;

struct BlockMemory {
  uint64_t size = 0;
  // Is asked only for bytes within `size`. False where they are not known.
  std::function<bool(uint64_t offset, std::span<uint8_t> into)> read;
};

struct BlockValues {
  // Members by name, or as "_0", "_1" where they have none. A vector is a list, a matrix a list of columns, an address
  // hex text, and what is not known or lies beyond the memory is null.
  Json values;
  // The full length of each array or structure that was cut short, by a path such as "lights[].colors".
  Json shortened;
};

// `longest_array` is how many elements of each array are wanted.
BlockValues read_block(const Shader& shader, Id block, const BlockMemory& memory, uint64_t longest_array);

// The specialisation constants by name, or else by number, with the values that apply.
Json specialization_constants(const Shader& shader);

}  // namespace gpuwhy::spirv
