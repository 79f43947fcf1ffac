// What the scenes share. By itself it does nothing that `lint` objects to.
#pragma once

#include <functional>
#include <list>

#include "kit/passes.h"
#include "kit/pipelines.h"
#include "kit/window.h"

namespace waste {

using namespace kit;

constexpr uint32_t side = 64;
constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
constexpr VkAttachmentLoadOp load = VK_ATTACHMENT_LOAD_OP_LOAD;
constexpr VkAttachmentLoadOp clear = VK_ATTACHMENT_LOAD_OP_CLEAR;
constexpr VkAttachmentLoadOp no_load = VK_ATTACHMENT_LOAD_OP_DONT_CARE;
constexpr VkAttachmentStoreOp store = VK_ATTACHMENT_STORE_OP_STORE;
constexpr VkAttachmentStoreOp no_store = VK_ATTACHMENT_STORE_OP_DONT_CARE;

struct PassDesc {
  std::string marker;  // may be empty
  const Image* color = nullptr;
  VkAttachmentLoadOp color_load = clear;
  VkAttachmentStoreOp color_store = store;
  const Image* depth = nullptr;
  VkAttachmentLoadOp depth_load = clear;
  VkAttachmentStoreOp depth_store = no_store;
  float far = 1;
  uint32_t width = side;  // of the render area
};

// Images stay in the general layout. Each frame ends by showing `picture`.
class Stage {
 public:
  // `modern` is dynamic rendering with synchronization2; otherwise render passes with the first barriers. Passes with
  // depth are always render passes.
  explicit Stage(bool modern);

  const Image& color(const std::string& name, uint32_t mips = 1);
  const Image& depth(const std::string& name);
  // By default it draws a flat colour, with no depth attachment.
  Pipeline pipeline(PipelineDesc desc = {}, std::span<const uint32_t> fragment = {}, bool has_depth = false);
  Set set_for(const Image& sampled_image);

  void pass(const PassDesc& desc, const std::function<void()>& record);
  void draw(uint32_t times = 1) const;
  // Passes of one draw.
  void paint(const PassDesc& desc);
  void sample(const PassDesc& desc, const Image& source);

  // Between transfers, dispatches and rendering, but not between all commands.
  void barrier() const;
  void barrier(const Image& image, VkImageLayout from, VkImageLayout to, VkPipelineStageFlags stages) const;
  void clear_image(const Image& image) const;
  void copy(const Image& from, const Image& to, uint32_t to_mip = 0, uint32_t width = side) const;

  void run(const std::function<void(uint32_t frame)>& record);

  Gpu gpu{{.program = "waste", .present = true}};
  VkCommandBuffer cmd = gpu.command_buffer("Frame");
  const Image* picture = nullptr;
  VkPipelineLayout layout{};  // with one sampled image

 private:
  const Image& add_image(const ImageDesc& desc);
  Pass render_pass(const PassDesc& desc);
  void show(const Image& swapchain_image) const;

  bool modern_;
  Window window_{gpu, {side, side}};
  std::list<Image> images_;
  std::vector<std::pair<const Image*, Set>> sets_;
  VkSampler sampler_ = make_sampler(gpu, VK_FILTER_NEAREST);
  VkShaderModule vertex_{};
  Pipeline flat_;
  Pipeline sampling_;
};

}  // namespace waste
