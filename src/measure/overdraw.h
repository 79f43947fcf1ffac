#pragma once

// How many fragments each pixel of a pass gets.
//
// What is shaded is worked out as for a GPU that tests depth and stencil first wherever Vulkan lets it: unless the
// shader writes depth, stencil or memory and does not ask for early tests. So the figures are the same on any device.

#include "measure/experiment.h"

namespace gpuwhy::measure {

struct Overdraw {
  [[nodiscard]] double per_pixel() const {
    return covered > 0 ? static_cast<double>(shaded) / static_cast<double>(covered) : 0;
  }

  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t layers = 1;  // or views
  uint64_t rasterized = 0;
  uint64_t shaded = 0;
  std::optional<uint64_t> rejected;  // after shading; nothing if the device cannot count samples
  uint64_t covered = 0;              // pixels that are shaded at all, times the layers
  uint32_t most = 0;
  VkOffset2D most_at{};
  bool is_exact = true;
  // By pixel, of all layers together.
  std::vector<uint32_t> shaded_map;
  std::vector<uint32_t> rasterized_map;
};

class OverdrawMeter {
 public:
  explicit OverdrawMeter(replay::Replayer& replayer) : replayer_(replayer), owner_(replayer.device().gpu()) {}

  Result<Overdraw> measure(const Schedule& schedule, const capture::Pass& pass);

 private:
  Result<void> make_room(const Schedule& schedule);
  Result<void> count_shaded(const capture::Pass& pass, uint32_t views, Overdraw& result, double& survivors);
  Result<void> read_counts(Overdraw& result, uint64_t& in_doubt);

  replay::Replayer& replayer_;
  vulkan::Owner owner_;
  vulkan::AddressedBuffer counts_;
  std::optional<Experiment> experiment_;
};

}  // namespace gpuwhy::measure
