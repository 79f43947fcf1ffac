#pragma once

// What a colour target holds once a fragment has been written to it, by Vulkan's rules.

#include "image/format_table.h"
#include "probe/draw_setup.h"
#include "probe/shader_values.h"

namespace gpuwhy::probe {

struct DerivedColor {
  image::Texel value{};  // as a readback gives it
  image::Texel slack{};  // how far a device's rounding may have taken each channel from that
  uint32_t unknown = 0;  // the channels that are undefined, or that cannot be derived
};

class Blender {
 public:
  Blender(const FixedState& state, const DrawTarget& target);

  // Whether any channel that the format has may be written.
  [[nodiscard]] bool writes() const { return mask_ != 0; }
  // With a logic operation or an advanced blend.
  [[nodiscard]] bool is_beyond_us() const { return is_beyond_us_; }
  [[nodiscard]] bool reads_target(const ShaderValues& outputs) const;
  void write(const ShaderValues& outputs, DerivedColor& color) const;

 private:
  struct Source {
    image::Texel value{0, 0, 0, 1};
    uint32_t unknown = 0;
  };

  [[nodiscard]] Source source(const ShaderValues& outputs, uint32_t index) const;
  [[nodiscard]] image::Texel clamped(image::Texel texel) const;
  [[nodiscard]] double factor(VkBlendFactor which, size_t channel, const image::Texel& first,
                              const image::Texel& second, const image::Texel& held) const;

  const FixedState& state_;
  uint32_t location_;
  const image::FormatRow* format_;
  VkPipelineColorBlendAttachmentState blend_{};
  uint32_t mask_ = 0;
  bool is_beyond_us_ = false;
};

}  // namespace gpuwhy::probe
