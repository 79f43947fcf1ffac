// Steps that fill their column with what a texture or a buffer holds.
#pragma once

#include "stage.h"

namespace features {

struct Viewer {
  void step(Stage& stage, const std::string& marker, Rgba expected) const;

  Pipeline pipeline;
  Set set;
};

// Shows the texel five eighths of the way across and down, of an image or of binding 0 of a set.
Viewer view_texture(Stage& stage, const Image& image, VkImageLayout layout = readable);
Viewer view_texture(Stage& stage, const Set& set);
// Shows the Rgba at the start of a storage buffer.
Viewer view_buffer(Stage& stage, const Buffer& buffer);

}  // namespace features
