#include "stage.h"

#include <optional>

namespace features {

Stage::Stage(const char* program, const Wants& wants, VkImageUsageFlags further_usage)
    : gpu(open_gpu(program, wants)),
      target(make_target(gpu, "Target", further_usage)),
      cmd(gpu.command_buffer("Frame")) {}

void Stage::play(const Options& options, const PerFrame& record, const PerFrame& show) {
  std::optional<Window> window;
  if (!show) window.emplace(gpu, size);
  for (frame_ = 0; frame_ < options.frames; ++frame_) {
    gpu.wait();
    if (window) window->acquire();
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
    if (window)
      window->show(target);
    else
      show(frame_);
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
  VkRenderingAttachmentInfo color = cleared(target.view, drawable, clear_to(background()));
  color.loadOp = load;
  render_into(cmd, {color}, draws);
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

void Stage::prepare(const Pipeline& pipeline, Rgba color) const {
  pipeline.bind(cmd);
  push(cmd, pipeline.layout, Rect{.area = area(), .color = floats(color)});
}

Pipeline Stage::pipeline(const std::string& name, std::span<const uint32_t> fragment, VkPipelineLayout layout) {
  return rect_pipeline(gpu, {.name = name,
                             .layout = layout,
                             .fragment = make_shader(gpu, name, fragment),
                             .rendering_format = target_format});
}

VkRenderingAttachmentInfo cleared(VkImageView view, VkImageLayout layout, VkClearValue value) {
  return {.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
          .imageView = view,
          .imageLayout = layout,
          .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
          .clearValue = value};
}

void render_into(VkCommandBuffer cmd, const std::vector<VkRenderingAttachmentInfo>& colors, const Stage::Action& draws,
                 const VkRenderingAttachmentInfo* depth_stencil, uint32_t view_mask) {
  const VkRenderingInfo info{.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                             .renderArea = {.extent = size},
                             .layerCount = 1,
                             .viewMask = view_mask,
                             .colorAttachmentCount = count(colors),
                             .pColorAttachments = colors.data(),
                             .pDepthAttachment = depth_stencil,
                             .pStencilAttachment = depth_stencil};
  vkCmdBeginRendering(cmd, &info);
  set_viewport(cmd, size);
  draws();
  vkCmdEndRendering(cmd);
}

Image make_swatch(Gpu& gpu, VkCommandBuffer cmd, const std::string& name, Rgba color) {
  Image image = make_image(
      gpu, {.name = name, .extent = {4, 4, 1}, .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  clear(cmd, image, color, readable);
  return image;
}

Set allocate_set(Gpu& gpu, const SetDesc& desc) {
  VkDescriptorSetLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                         .pNext = desc.layout_chain,
                                         .bindingCount = count(desc.bindings),
                                         .pBindings = desc.bindings.data()};
  VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                  .maxSets = 1,
                                  .poolSizeCount = count(desc.pool_sizes),
                                  .pPoolSizes = desc.pool_sizes.data()};
  if (desc.update_after_bind) {
    layout.flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT;
    pool.flags = VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT;
  }
  Set set{.layout = gpu.create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout, layout)};
  const VkDescriptorSetAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .pNext = desc.allocation_chain,
      .descriptorPool = gpu.create(vkCreateDescriptorPool, vkDestroyDescriptorPool, pool),
      .descriptorSetCount = 1,
      .pSetLayouts = &set.layout};
  check(vkAllocateDescriptorSets(gpu.device, &info, &set.handle));
  gpu.named(set.handle, desc.name);
  return set;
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

void copy_descriptor(const Gpu& gpu, VkDescriptorSet set, uint32_t binding, uint32_t from, uint32_t to) {
  const VkCopyDescriptorSet copy{
      VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET, nullptr, set, binding, from, set, binding, to, 1};
  vkUpdateDescriptorSets(gpu.device, 0, nullptr, 1, &copy);
}

}  // namespace features
