#pragma once

#include <functional>
#include <span>

#include "base/json.h"
#include "wgsl/types.h"

namespace gpuwhy::wgsl {

inline constexpr uint64_t most_values = 1 << 16;

struct Memory {
  uint64_t size = 0;
  // Is asked only for bytes within `size`. False where they are not known.
  std::function<bool(uint64_t offset, std::span<uint8_t> into)> read;
};

struct Values {
  // By member, or under the variable's name if it is no structure. A vector is a list, a matrix a list of columns, and
  // what is not known is null.
  Json values = Json::object();
  Json shortened = Json::object();  // the full length of each array that was cut short, by its path
  Json array;                       // `name`, `first`, `total` and `stride` of an array with no fixed length
};

// `first_element` counts only for an array with no fixed length.
Values read_values(const std::string& name, const Type& type, const Memory& memory, uint64_t longest_array,
                   uint64_t first_element = 0);

}  // namespace gpuwhy::wgsl
