#pragma once

#include "layer/device.h"

namespace gpuwhy::layer {

// Looks for a debug label in work that is about to reach a queue. As for `--marker`, a label matches by its name or by
// its path, and either exactly or as a glob. Needs Device::mutex.
class LabelSearch {
 public:
  LabelSearch(const char* pattern, OpenLabels open) : pattern_(pattern), open_(std::move(open)) {}

  // A label that is still open on the queue counts too, as this work is inside it.
  bool finds(const Device& device, std::span<const VkCommandBuffer> commands);
  bool finds(CallRef call);

 private:
  bool finds(const Device& device, const CommandBuffer& commands, int depth);
  [[nodiscard]] bool matches(const std::string& name, const std::string& path) const;

  const char* pattern_;
  OpenLabels open_;
};

}  // namespace gpuwhy::layer
