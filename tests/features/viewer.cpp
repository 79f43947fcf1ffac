#include "viewer.h"

#include "stored_frag.spv.h"
#include "texture_frag.spv.h"

namespace features {

void Viewer::step(Stage& stage, const std::string& marker, Rgba expected) const {
  stage.step(marker, expected, [&] {
    pipeline.bind(stage.cmd, set);
    stage.fill(pipeline);
  });
}

Viewer view_texture(Stage& stage, const Image& image, VkImageLayout layout) {
  VkSampler sampler = make_sampler(stage.gpu, VK_FILTER_NEAREST);
  return view_texture(stage, make_set(stage.gpu, image.desc.name + " set", {sampled(image, sampler, layout)}));
}

Viewer view_texture(Stage& stage, const Set& set) {
  return {stage.pipeline("View texture", texture_frag, make_layout(stage.gpu, {set.layout})), set};
}

Viewer view_buffer(Stage& stage, const Buffer& buffer) {
  const Set set = make_set(stage.gpu, "", {storage(buffer)});
  return {stage.pipeline("View buffer", stored_frag, make_layout(stage.gpu, {set.layout})), set};
}

}  // namespace features
