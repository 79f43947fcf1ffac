#include "stage.h"

namespace features {

Stage::Stage(const char* program, const Wants& wants, VkImageUsageFlags further_usage)
    : gpu(open_gpu(program, wants)),
      target(make_target(gpu, "Target", further_usage)),
      cmd(gpu.command_buffer("Frame")),
      window_(gpu, size) {}

void Stage::play(const Options& options, const std::function<void(uint32_t)>& record) {
  for (frame_ = 0; frame_ < options.frames; ++frame_) {
    window_.acquire();
    columns_.clear();
    Gpu::begin(cmd);
    barrier(cmd);
    record(frame_);
    move_target(showable);
    Gpu::end(cmd);
    gpu.submit({cmd});
    if (frame_ + 1 == options.frames) {
      columns_.resize(side / column_width, background());
      std::vector<Pixel> pixels;
      for (uint32_t y = 0; y < side; ++y)
        for (uint32_t x = 0; x < side; ++x) pixels.push_back({x, y, columns_[x / column_width]});
      expect_pixels(gpu, target, showable, pixels);
    }
    window_.show(target);
  }
  gpu.wait();
}

void Stage::flush(const Action& recorded) {
  barrier(cmd);
  Gpu::end(cmd);
  if (recorded) recorded();
  gpu.submit({cmd});
  gpu.wait();
  Gpu::begin(cmd);
}

void Stage::render(const Action& draws) {
  layout_ = VK_IMAGE_LAYOUT_UNDEFINED;
  render(VK_ATTACHMENT_LOAD_OP_CLEAR, draws);
}

void Stage::render_more(const Action& draws) {
  render(VK_ATTACHMENT_LOAD_OP_LOAD, draws);
}

void Stage::render(VkAttachmentLoadOp load, const Action& draws) {
  move_target(drawable);
  const VkRenderingAttachmentInfo color{.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                        .imageView = target.view,
                                        .imageLayout = drawable,
                                        .loadOp = load,
                                        .clearValue = clear_to(background())};
  const VkRenderingInfo info{.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                             .renderArea = {.extent = size},
                             .layerCount = 1,
                             .colorAttachmentCount = 1,
                             .pColorAttachments = &color};
  vkCmdBeginRendering(cmd, &info);
  set_viewport(cmd, size);
  draws();
  vkCmdEndRendering(cmd);
}

void Stage::clear_target(VkImageLayout after) {
  clear(cmd, target, background(), after);
  layout_ = after;
}

void Stage::move_target(VkImageLayout to) {
  transition(cmd, target, layout_, to);
  layout_ = to;
}

void Stage::step(const std::string& marker, Rgba expected, const Action& record) {
  wide_step(marker, {expected}, record);
}

void Stage::wide_step(const std::string& marker, const std::vector<Rgba>& expected, const Action& record) {
  gpu.marked(cmd, marker, record);
  columns_.insert(columns_.end(), expected.begin(), expected.end());
  if (columns_.size() > side / column_width) die("the scene has more columns than fit");
}

void Stage::fill(const Pipeline& pipeline, Rgba color, uint32_t slot) const {
  draw(cmd, pipeline, {.area = area(), .color = floats(color), .slot = slot});
}

Pipeline Stage::pipeline(const std::string& name, std::span<const uint32_t> fragment, VkPipelineLayout layout) {
  return rect_pipeline(gpu, {.name = name,
                             .layout = layout,
                             .fragment = make_shader(gpu, name, fragment),
                             .rendering_format = target_format});
}

Image make_swatch(Gpu& gpu, VkCommandBuffer cmd, const std::string& name, Rgba color) {
  Image image = make_image(
      gpu, {.name = name, .extent = {4, 4, 1}, .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  clear(cmd, image, color, readable);
  return image;
}

VkWriteDescriptorSet write_of(VkDescriptorSet set, uint32_t binding, uint32_t element, const Descriptor& descriptor) {
  return {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
          .dstSet = set,
          .dstBinding = binding,
          .dstArrayElement = element,
          .descriptorCount = 1,
          .descriptorType = descriptor.type,
          .pImageInfo = &descriptor.image,
          .pBufferInfo = &descriptor.buffer};
}

void write(const Gpu& gpu, VkDescriptorSet set, uint32_t binding, uint32_t element, const Descriptor& descriptor) {
  const VkWriteDescriptorSet one = write_of(set, binding, element, descriptor);
  vkUpdateDescriptorSets(gpu.device, 1, &one, 0, nullptr);
}

}  // namespace features
