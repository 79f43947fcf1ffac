#pragma once

#include "ownership.h"
#include "poison.h"

namespace disguise {

struct Commands {
  using Handle = VkCommandBuffer;
  VkCommandPool pool{};
  std::vector<Patch> unstored;  // to poison when the current pass ends
  std::vector<Touch> touches;
};

}  // namespace disguise
