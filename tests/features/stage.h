// The frame that these scenes share. "Target" is cleared to 5, 5, 5+f, and step number n, under a marker of its own,
// fills the column of 8 pixels from x = 8n with one colour. Target is then shown.
#pragma once

#include <functional>

#include "scene.h"
#include "wants.h"

namespace features {

using namespace scenes;

constexpr VkFormat target_format = VK_FORMAT_R8G8B8A8_UNORM;
constexpr uint32_t column_width = 8;
// Push constants from here on are clear of those of rect.vert.
constexpr uint32_t own_constants = 48;

class Stage {
 public:
  using Action = std::function<void()>;

  Stage(const char* program, const Wants& wants, VkImageUsageFlags further_usage = 0);

  // Calls `record` with each frame's number while `cmd` is recording, and checks the last frame's columns.
  // With `show`, the scene presents Target itself.
  using PerFrame = std::function<void(uint32_t)>;
  void play(const Options& options, const PerFrame& record, const PerFrame& show = {});
  // Submits what is recorded so far, waits for it, and goes on recording. `recorded` runs just before the submit.
  void flush(const Action& recorded = {});

  // Two ways to clear Target: by a dynamic rendering around `draws`, or by a transfer.
  void render(const Action& draws);
  void clear_target(VkImageLayout after);
  // A rendering that loads Target.
  void render_more(const Action& draws);
  void move_target(VkImageLayout to);
  [[nodiscard]] Rgba background() const { return {5, 5, 5 + frame_}; }

  // One step, which must leave `expected` in the next column, or in as many columns as there are colours.
  void step(const std::string& marker, Rgba expected, const Action& record);
  void wide_step(const std::string& marker, const std::vector<Rgba>& expected, const Action& record);
  // The step's first column, and rect.vert drawn over it.
  [[nodiscard]] Area area() const { return {.x = count(columns_) * column_width, .width = column_width}; }
  void fill(const Pipeline& pipeline, Rgba color = {}, uint32_t slot = 0) const;
  // Binds the pipeline and pushes the same constants, for another kind of draw.
  void prepare(const Pipeline& pipeline, Rgba color = {}) const;

  // Draws rect.vert and this fragment shader into Target.
  Pipeline pipeline(const std::string& name, std::span<const uint32_t> fragment, VkPipelineLayout layout = nullptr);

  Gpu gpu;
  Image target;
  VkCommandBuffer cmd;

 private:
  void render(VkAttachmentLoadOp load, const Action& draws);

  uint32_t frame_ = 0;
  VkImageLayout layout_ = VK_IMAGE_LAYOUT_UNDEFINED;
  std::vector<Rgba> columns_;
};

constexpr uint32_t texel(Rgba color) {
  return (color.r & 0xff) | (color.g & 0xff) << 8 | (color.b & 0xff) << 16 | color.a << 24;
}

std::span<const std::byte> bytes_of(const auto& values) {
  return std::as_bytes(std::span(values));
}

constexpr VkImageLayout readable = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
constexpr VkImageLayout drawable = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;

// Dynamic rendering of the whole of these attachments, with the viewport and scissor set.
VkRenderingAttachmentInfo cleared(VkImageView view, VkImageLayout layout, VkClearValue value);
void render_into(VkCommandBuffer cmd, const std::vector<VkRenderingAttachmentInfo>& colors, const Stage::Action& draws,
                 const VkRenderingAttachmentInfo* depth_stencil = nullptr, uint32_t view_mask = 0);

// A small texture of one colour, left readable once `cmd` has run.
Image make_swatch(Gpu& gpu, VkCommandBuffer cmd, const std::string& name, Rgba color);

// A set with a layout and a pool of its own, which are as described.
struct SetDesc {
  std::string name;
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  std::vector<VkDescriptorPoolSize> pool_sizes;
  const void* layout_chain = nullptr;
  const void* allocation_chain = nullptr;
  bool update_after_bind = false;
};
Set allocate_set(Gpu& gpu, const SetDesc& desc);

// The write points into `descriptor`.
VkWriteDescriptorSet write_of(VkDescriptorSet set, uint32_t binding, uint32_t element, const Descriptor& descriptor);
void write(const Gpu& gpu, VkDescriptorSet set, uint32_t binding, uint32_t element, const Descriptor& descriptor);
void copy_descriptor(const Gpu& gpu, VkDescriptorSet set, uint32_t binding, uint32_t from, uint32_t to);

}  // namespace features
