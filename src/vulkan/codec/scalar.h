#pragma once

#include "base/bytes.h"

namespace gpuwhy::vulkan::schema {

inline uint64_t load_unsigned(const void* from, uint32_t size) {
  switch (size) {
    case 4: return load<uint32_t>(from);
    case 8: return load<uint64_t>(from);
    case 2: return load<uint16_t>(from);
    default: return load<uint8_t>(from);
  }
}

inline void store_unsigned(void* to, uint32_t size, uint64_t value) {
  switch (size) {
    case 4: return store(to, static_cast<uint32_t>(value));
    case 8: return store(to, value);
    case 2: return store(to, static_cast<uint16_t>(value));
    default: return store(to, static_cast<uint8_t>(value));
  }
}

}  // namespace gpuwhy::vulkan::schema
