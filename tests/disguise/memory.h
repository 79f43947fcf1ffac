#pragma once

#include "addresses.h"

namespace disguise {

struct Memory {
  using Handle = VkDeviceMemory;
  uint32_t type = 0;
  std::span<uint8_t> bytes;  // as the device sees them
  Pages pages;
};

// Call when the host may have learnt that work has finished; see Shadow.
void notice_device_writes();

}  // namespace disguise
