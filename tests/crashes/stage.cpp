#include "stage.h"

#include "allocations.h"
#include "wants.h"

#include "poke_comp.spv.h"
#include "poke_frag.spv.h"
#include "whole_vert.spv.h"

namespace crashes {

using features::Feature;
using scenes::showable;

Stage::Stage(Style style)
    : gpu(features::open_gpu("crashes",
                             {.extensions = {VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME},
                              .features = {FEATURE_1_2(bufferDeviceAddress), FEATURE_1_0(fragmentStoresAndAtomics)}})),
      cmd(gpu.command_buffer("Main")),
      target(scenes::make_target(gpu, "Target")),
      scratch(pointed_buffer("Scratch", 256)),
      style_(style),
      window_(gpu, scenes::size),
      secondary_(gpu.command_buffer("Secondary", VK_COMMAND_BUFFER_LEVEL_SECONDARY)),
      pass_(make_pass(gpu, "Pass", {{.image = &target, .after = showable}})),
      compute_(make_compute_pipeline(gpu, "Poke", make_layout(gpu), make_shader(gpu, "Poke shader", poke_comp))) {
  const bool dynamic = style == Style::dynamic;
  graphics_ = make_pipeline(gpu, {.name = "Paint",
                                  .layout = compute_.layout,
                                  .vertex = make_shader(gpu, "Whole shader", whole_vert),
                                  .fragment = make_shader(gpu, "Paint shader", poke_frag),
                                  .render_pass = dynamic ? VK_NULL_HANDLE : pass_.render_pass,
                                  .rendering_format = dynamic ? target.desc.format : VK_FORMAT_UNDEFINED,
                                  .additive = true});
}

Buffer Stage::pointed_buffer(const std::string& name, VkDeviceSize size, void* pages) {
  constexpr auto type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
  const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, type};
  Buffer buffer{.size = size};
  buffer.handle = gpu.create(vkCreateBuffer, vkDestroyBuffer,
                             {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                              .pNext = pages != nullptr ? &external : nullptr,
                              .size = size,
                              .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT});
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(gpu.device, gpu.named(buffer.handle, name), &needs);
  const VkImportMemoryHostPointerInfoEXT source{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr, type,
                                                pages};
  const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        pages != nullptr ? &source : nullptr, VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  buffer.memory = features::allocate_chained(gpu, needs, features::coherent, &flags);
  check(vkBindBufferMemory(gpu.device, buffer.handle, buffer.memory, 0));
  return buffer;
}

VkDeviceAddress Stage::address_of(const Buffer& buffer) const {
  const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer.handle};
  return vkGetBufferDeviceAddress(gpu.device, &info);
}

void Stage::name(VkObjectType type, void* handle, const char* text) const {
  const VkDebugUtilsObjectNameInfoEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr, type,
                                           reinterpret_cast<uint64_t>(handle), text};
  check(PROC(vkSetDebugUtilsObjectNameEXT)(gpu.device, &info));
}

void Stage::step(VkCommandBuffer into, const Plant& plant, const std::string& marker, bool draws) {
  const bool planted = plant.marker == marker;
  gpu.marked(into, marker, [&] {
    if (planted && plant.before) plant.before(into);
    (draws ? graphics_ : compute_).bind(into);
    push(into, compute_.layout, planted && plant.poke.words != 0 ? plant.poke : Poke{address_of(scratch)});
    if (draws) return vkCmdDraw(into, 3, 1, 0, 0);
    vkCmdDispatch(into, 1, 1, 1);
    barrier(into);
  });
}

void Stage::pass(const Plant& plant) {
  const auto draws = [&](VkCommandBuffer into) {
    set_viewport(into, scenes::size);
    for (const char* marker : {"Sky", "Rock", "Water"}) step(into, plant, marker, true);
  };
  const VkRect2D area{{}, scenes::size};
  if (style_ == Style::dynamic) {
    constexpr VkImageLayout drawable = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
    const VkRenderingAttachmentInfo color{.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                          .imageView = target.view,
                                          .imageLayout = drawable,
                                          .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR};
    const VkRenderingInfo info{.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                               .renderArea = area,
                               .layerCount = 1,
                               .colorAttachmentCount = 1,
                               .pColorAttachments = &color};
    transition(cmd, target, VK_IMAGE_LAYOUT_UNDEFINED, drawable);
    vkCmdBeginRendering(cmd, &info);
    draws(cmd);
    vkCmdEndRendering(cmd);
    return transition(cmd, target, drawable, showable);
  }
  const VkClearValue black{};
  const VkRenderPassBeginInfo info{
      VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr, pass_.render_pass, pass_.framebuffer, area, 1, &black};
  if (style_ == Style::secondary) {
    const VkCommandBufferInheritanceInfo inherited{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO, nullptr,
                                                   pass_.render_pass};
    Gpu::begin(secondary_, VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT, &inherited);
    draws(secondary_);
    Gpu::end(secondary_);
    vkCmdBeginRenderPass(cmd, &info, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vkCmdExecuteCommands(cmd, 1, &secondary_);
  } else {
    vkCmdBeginRenderPass(cmd, &info, VK_SUBPASS_CONTENTS_INLINE);
    draws(cmd);
  }
  vkCmdEndRenderPass(cmd);
}

void Stage::record(const Plant& plant, VkCommandBufferUsageFlags flags) {
  Gpu::begin(cmd, flags);
  barrier(cmd);
  gpu.marked(cmd, "Frame", [&] {
    step(cmd, plant, "Before", false);
    step(cmd, plant, "Compute", false);
    gpu.marked(cmd, "Pass", [&] { pass(plant); });
    barrier(cmd);
    step(cmd, plant, "After", false);
  });
  Gpu::end(cmd);
}

void Stage::frame(const Plant& plant) {
  window_.acquire();
  record(plant);
  gpu.submit({cmd});
  window_.show(target);
  gpu.wait();
}

}  // namespace crashes
