// Objects whose lives do not match the frame's.
//
// One command buffer, recorded before the first frame, adds the colour in "Addend" to "Total" under the marker Add.
// Each frame submits it twice, mapping, writing and unmapping Addend first: f, 0, 0 and then 0, 3, 0. After frame f
// Total is f(f+1)/2, 3(f+1), 0. The modules, layouts and render pass that made its pipeline are destroyed.
//
// Stamp then copies 200, f, 0 into Total's top left 8 by 8, through "Transient buffer" and "Transient image". Both
// are created and destroyed within the frame, and the buffer's memory is written before it is bound.
//
// Another command buffer is recorded, loses the buffer that it fills, and is never submitted or reset.
#include <algorithm>

#include "scene.h"

#include "palette_frag.spv.h"
#include "rect_vert.spv.h"

namespace scenes {
namespace {

constexpr VkExtent3D stamp_extent{8, 8, 1};

VkCommandBuffer record_add(Gpu& gpu, const Image& total, const Buffer& addend) {
  const Set set = make_set(gpu, "Addend set", {uniform(addend)});
  const PipelineDesc desc{.name = "Add pipeline",
                          .layout = make_layout(gpu, {set.layout}),
                          .vertex = make_shader(gpu, "rect.vert", rect_vert),
                          .fragment = make_shader(gpu, "palette.frag", palette_frag),
                          .render_pass = make_render_pass(gpu, "Compatible pass", {{.image = &total}}),
                          .additive = true};
  const Pipeline pipeline = make_pipeline(gpu, desc);
  gpu.destroy(desc.vertex);
  gpu.destroy(desc.fragment);
  gpu.destroy(desc.render_pass);
  gpu.destroy(set.layout);

  const Pass pass = make_pass(gpu, "Add pass", {kept(total, showable)});
  VkCommandBuffer cmd = gpu.command_buffer("Recorded once");
  Gpu::begin(cmd, 0);
  gpu.marked(cmd, "Add", [&] {
    pass.begin(cmd);
    pipeline.bind(cmd, set);
    draw(cmd, pipeline, {});
    vkCmdEndRenderPass(cmd);
  });
  Gpu::end(cmd);
  gpu.destroy(desc.layout);
  return cmd;
}

void record_stale(Gpu& gpu) {
  const Buffer doomed = make_buffer(gpu, "Doomed", 16, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  VkCommandBuffer cmd = gpu.command_buffer("Stale");
  Gpu::begin(cmd, 0);
  gpu.marked(cmd, "Never run", [&] { vkCmdFillBuffer(cmd, doomed.handle, 0, VK_WHOLE_SIZE, 1); });
  Gpu::end(cmd);
  destroy(gpu, doomed);
}

Buffer write_then_bind(Gpu& gpu, uint32_t texel) {
  constexpr uint32_t texels = stamp_extent.width * stamp_extent.height;
  Buffer buffer{.size = texels * sizeof texel};
  buffer.handle = gpu.create(
      vkCreateBuffer, vkDestroyBuffer,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = buffer.size, .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT});
  gpu.named(buffer.handle, "Transient buffer");
  VkMemoryRequirements requirements;
  vkGetBufferMemoryRequirements(gpu.device, buffer.handle, &requirements);
  // Bound past the start, so that offsets in the memory and in the buffer differ.
  const VkDeviceSize offset = requirements.alignment;
  requirements.size += offset;
  buffer.memory = allocate(gpu, requirements, Memory::mapped);
  void* mapping = nullptr;
  check(vkMapMemory(gpu.device, buffer.memory, offset, buffer.size, 0, &mapping));
  std::fill_n(static_cast<uint32_t*>(mapping), texels, texel);
  vkUnmapMemory(gpu.device, buffer.memory);
  check(vkBindBufferMemory(gpu.device, buffer.handle, buffer.memory, offset));
  return buffer;
}

void stamp(Gpu& gpu, const Image& total, uint32_t f) {
  const Buffer buffer = write_then_bind(gpu, 0xff0000c8 | std::min(f, 255U) << 8);
  const Image image = make_image(gpu, {.name = "Transient image",
                                       .extent = stamp_extent,
                                       .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  constexpr VkImageLayout writable = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
  constexpr VkImageSubresourceLayers first{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
  const VkBufferImageCopy upload{.imageSubresource = first, .imageExtent = stamp_extent};
  const VkImageCopy copy{.srcSubresource = first, .dstSubresource = first, .extent = stamp_extent};
  gpu.run([&](VkCommandBuffer cmd) {
    gpu.marked(cmd, "Stamp", [&] {
      transition(cmd, image, VK_IMAGE_LAYOUT_UNDEFINED, writable);
      vkCmdCopyBufferToImage(cmd, buffer.handle, image.handle, writable, 1, &upload);
      transition(cmd, image, writable, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
      transition(cmd, total, showable, writable);
      vkCmdCopyImage(cmd, image.handle, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, total.handle, writable, 1, &copy);
      transition(cmd, total, writable, showable);
    });
  });
  destroy(gpu, image);
  destroy(gpu, buffer);
}

}  // namespace

void reuse(const Options& options) {
  Gpu gpu({.program = "reuse", .present = true});
  Window window(gpu, size);
  const Image total = make_target(gpu, "Total");
  gpu.run([&](VkCommandBuffer cmd) { clear(cmd, total, {}, showable); });
  const Buffer addend =
      make_buffer(gpu, "Addend", 4 * sizeof(Vec4), VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, Memory::mapped);
  vkUnmapMemory(gpu.device, addend.memory);
  VkCommandBuffer add = record_add(gpu, total, addend);
  record_stale(gpu);

  for (uint32_t f = 0; f < options.frames; ++f) {
    window.acquire();
    for (const Rgba color : {Rgba{f, 0, 0}, Rgba{0, 3, 0}}) {
      *static_cast<Vec4*>(map(gpu, addend.memory)) = floats(color);
      vkUnmapMemory(gpu.device, addend.memory);
      gpu.submit({add});
      gpu.wait();
    }
    stamp(gpu, total, f);
    window.show(total);
  }

  const uint32_t f = options.frames - 1;
  expect_pixels(gpu, total, showable, {{4, 4, {200, f, 0}}, {32, 32, {f * (f + 1) / 2, 3 * (f + 1), 0}}});
}

}  // namespace scenes
