// What the scenes about ways to capture share: work whose result says how far the program had got.
#pragma once

#include "scene.h"

namespace scenes {

// Step n fills "Tally" with n, and draws all of "Picture" as n, 50, 0.
class Tally {
 public:
  explicit Tally(Gpu& gpu);

  void record(VkCommandBuffer cmd, uint32_t n) const;
  // One submit call, under a marker of this name. It waits for the work.
  void step(uint32_t n, const std::string& marker = "Step", VkSubmitInfo rest = {});
  void expect_step(uint32_t n);

  Image picture;  // left showable

 private:
  Gpu& gpu_;
  Buffer tally_;
  Pass pass_;
  Pipeline pipeline_;
  VkCommandBuffer cmd_;
};

}  // namespace scenes
