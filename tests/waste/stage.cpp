#include "stage.h"

#include "flat_frag.spv.h"
#include "sample_frag.spv.h"
#include "screen_vert.spv.h"

namespace waste {
namespace {

constexpr uint32_t frames = 4;
constexpr VkFormat color_format = VK_FORMAT_R8G8B8A8_UNORM;
constexpr VkFormat depth_format = VK_FORMAT_D16_UNORM;
constexpr VkPipelineStageFlags used_stages =
    VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT |
    VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT | VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT |
    VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT | VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
constexpr VkAccessFlags written = VK_ACCESS_MEMORY_WRITE_BIT;
constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

void blit(VkCommandBuffer cmd, const Image& from, const Image& to, uint32_t to_mip, uint32_t width) {
  const auto corner = [&](uint32_t mip) {
    return VkOffset3D{static_cast<int32_t>(width >> mip), static_cast<int32_t>(side >> mip), 1};
  };
  const VkImageBlit region{{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                           {{}, corner(0)},
                           {VK_IMAGE_ASPECT_COLOR_BIT, to_mip, 0, 1},
                           {{}, corner(to_mip)}};
  vkCmdBlitImage(cmd, from.handle, general, to.handle, general, 1, &region, VK_FILTER_NEAREST);
}

}  // namespace

Stage::Stage(bool modern) : modern_(modern), vertex_(make_shader(gpu, "screen.vert", screen_vert)) {
  picture = &color("Picture");
  layout = make_layout(gpu, {set_for(*picture).layout});
  flat_ = pipeline({.name = "Flat"});
  sampling_ = pipeline({.name = "Sampling"}, sample_frag);
}

const Image& Stage::add_image(const ImageDesc& desc) {
  const Image& image = images_.emplace_back(make_image(gpu, desc));
  gpu.run([&](VkCommandBuffer setup) { transition(setup, image, VK_IMAGE_LAYOUT_UNDEFINED, general); });
  return image;
}

const Image& Stage::color(const std::string& name, uint32_t mips) {
  const Image& image = add_image({.name = name,
                                  .format = color_format,
                                  .extent = {side, side, 1},
                                  .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT |
                                           VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                                  .mips = mips});
  sets_.emplace_back(&image, make_set(gpu, name + " set", {sampled(image, sampler_, general)}));
  return image;
}

const Image& Stage::depth(const std::string& name) {
  return add_image({.name = name,
                    .format = depth_format,
                    .extent = {side, side, 1},
                    .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT});
}

Set Stage::set_for(const Image& sampled_image) {
  for (const auto& [image, set] : sets_) {
    if (image == &sampled_image) return set;
  }
  die("that image cannot be sampled");
}

Pipeline Stage::pipeline(PipelineDesc desc, std::span<const uint32_t> fragment, bool has_depth) {
  desc.layout = layout;
  desc.vertex = vertex_;
  desc.fragment =
      make_shader(gpu, desc.name + " shader", fragment.empty() ? std::span<const uint32_t>(flat_frag) : fragment);
  desc.rendering_format = color_format;
  const Image any_depth{.desc = {.format = depth_format}};
  std::vector<Attachment> attachments{{.image = picture}};
  if (has_depth) attachments.push_back({.image = &any_depth});
  if (has_depth || !modern_) desc.render_pass = make_render_pass(gpu, "Compatible", attachments);
  return make_pipeline(gpu, desc);
}

Pass Stage::render_pass(const PassDesc& desc) {
  std::vector<Attachment> attachments{{desc.color, desc.color_load, desc.color_store, general, general}};
  if (desc.depth != nullptr) attachments.push_back({desc.depth, desc.depth_load, desc.depth_store, general, general});
  Pass made = make_pass(gpu, "Pass", attachments);
  made.size.width = desc.width;
  return made;
}

void Stage::pass(const PassDesc& desc, const std::function<void()>& record) {
  if (!desc.marker.empty()) gpu.begin_marker(cmd, desc.marker);
  if (modern_ && desc.depth == nullptr) {
    const VkRenderingAttachmentInfo attachment{.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                               .imageView = desc.color->view,
                                               .imageLayout = general,
                                               .loadOp = desc.color_load,
                                               .storeOp = desc.color_store};
    const VkRenderingInfo info{.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                               .renderArea = {.extent = {desc.width, side}},
                               .layerCount = 1,
                               .colorAttachmentCount = 1,
                               .pColorAttachments = &attachment};
    vkCmdBeginRendering(cmd, &info);
    set_viewport(cmd, {desc.width, side});
    record();
    vkCmdEndRendering(cmd);
  } else {
    render_pass(desc).begin(cmd, {{}, {.depthStencil = {desc.far, 0}}});
    record();
    vkCmdEndRenderPass(cmd);
  }
  if (!desc.marker.empty()) gpu.end_marker(cmd);
  barrier();
}

void Stage::draw(uint32_t times) const {
  for (uint32_t index = 0; index < times; ++index) {
    push(cmd, layout, index);
    vkCmdDraw(cmd, 3, 1, 0, 0);
  }
}

void Stage::paint(const PassDesc& desc) {
  pass(desc, [&] {
    flat_.bind(cmd);
    draw();
  });
}

void Stage::sample(const PassDesc& desc, const Image& source) {
  pass(desc, [&] {
    sampling_.bind(cmd, set_for(source));
    draw();
  });
}

void Stage::barrier() const {
  if (!modern_) {
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, written, any_access};
    vkCmdPipelineBarrier(cmd, used_stages, used_stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
    return;
  }
  const VkMemoryBarrier2 memory{
      VK_STRUCTURE_TYPE_MEMORY_BARRIER_2, nullptr, used_stages, written, used_stages, any_access};
  const VkDependencyInfo info{
      .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO, .memoryBarrierCount = 1, .pMemoryBarriers = &memory};
  vkCmdPipelineBarrier2(cmd, &info);
}

void Stage::barrier(const Image& image, VkImageLayout from, VkImageLayout to, VkPipelineStageFlags stages) const {
  constexpr uint32_t family = VK_QUEUE_FAMILY_IGNORED;
  if (!modern_) {
    const VkImageMemoryBarrier change{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                      nullptr,
                                      written,
                                      any_access,
                                      from,
                                      to,
                                      family,
                                      family,
                                      image.handle,
                                      image.whole()};
    vkCmdPipelineBarrier(cmd, stages, stages, 0, 0, nullptr, 0, nullptr, 1, &change);
    return;
  }
  const VkImageMemoryBarrier2 change{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER_2,
                                     nullptr,
                                     stages,
                                     written,
                                     stages,
                                     any_access,
                                     from,
                                     to,
                                     family,
                                     family,
                                     image.handle,
                                     image.whole()};
  const VkDependencyInfo info{
      .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO, .imageMemoryBarrierCount = 1, .pImageMemoryBarriers = &change};
  vkCmdPipelineBarrier2(cmd, &info);
}

void Stage::clear_image(const Image& image) const {
  const VkClearColorValue black{};
  const VkImageSubresourceRange range = image.whole();
  vkCmdClearColorImage(cmd, image.handle, general, &black, 1, &range);
  barrier();
}

void Stage::copy(const Image& from, const Image& to, uint32_t to_mip, uint32_t width) const {
  blit(cmd, from, to, to_mip, width);
  barrier();
}

void Stage::show(const Image& swapchain_image) const {
  barrier(swapchain_image, VK_IMAGE_LAYOUT_UNDEFINED, general, VK_PIPELINE_STAGE_TRANSFER_BIT);
  blit(cmd, *picture, swapchain_image, 0, side);
  barrier(swapchain_image, general, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR, VK_PIPELINE_STAGE_TRANSFER_BIT);
}

void Stage::run(const std::function<void(uint32_t frame)>& record) {
  for (uint32_t frame = 0; frame < frames; ++frame) {
    const uint32_t index = window_.acquire();
    Gpu::begin(cmd);
    barrier();
    record(frame);
    show(window_.images[index]);
    Gpu::end(cmd);
    window_.submit({cmd});
    window_.present();
  }
  gpu.wait();
}

}  // namespace waste
