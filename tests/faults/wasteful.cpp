// Submit 1 is valid, but clears an image 1,100 times behind barriers that are wider than its layouts need. The
// validation layer's best practices warn of each.
#include "faults.h"

namespace faults {

void wasteful() {
  Gpu gpu({.program = "wasteful"});
  const Image texture = make_target(gpu, "Texture", VK_IMAGE_USAGE_SAMPLED_BIT);
  for (const int clears : {1, 1100}) {
    gpu.run([&](VkCommandBuffer cmd) {
      for (int done = 0; done < clears; ++done) clear(cmd, texture, {}, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    });
  }
}

}  // namespace faults
