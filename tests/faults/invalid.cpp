// Submit 1 has two command buffers, with one mistake under each marker but "Right". The software driver survives all.
//
//   Unwritten texture   the set "Empty" was never written; the draw that samples it has no area
//   Out of bounds       line 9 of copy.comp writes word 4 of "Small", of which 4 words are bound
//   Missing usage       "Small" is filled, but was not created as a transfer's destination
//   Wrong layout        "Texture" is sampled as read-only, but submit 0 left it in the general layout
//   No viewport         the second command buffer draws without setting one
//
// Before submit 1 it also creates a sampler, which nothing uses, with a negative range of levels.
#include "faults.h"

#include "copy_comp.spv.h"
#include "sample_frag.spv.h"

namespace faults {

void invalid() {
  Gpu gpu({.program = "invalid"});
  const Image target = make_target(gpu, "Target");
  const Image texture = make_target(gpu, "Texture", VK_IMAGE_USAGE_SAMPLED_BIT);
  const Buffer source = make_buffer(gpu, "Source", 16, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  const Buffer small = make_buffer(gpu, "Small", 256, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  Descriptor bound = storage(small);
  bound.buffer.range = 16;
  const Set words = make_set(gpu, "Words", {storage(source), bound});
  const Set read_only = make_set(gpu, "Read-only", {sampled(texture, make_sampler(gpu, VK_FILTER_NEAREST))});
  const Set empty =
      allocate_set(gpu, "Empty", {{0, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 1, VK_SHADER_STAGE_ALL}});
  const Pipeline copy =
      make_compute_pipeline(gpu, "Copy", make_layout(gpu, {words.layout}), make_shader(gpu, "copy.comp", copy_comp));
  const Pipeline flat = rect_pipeline(
      gpu, {.name = "Flat", .layout = make_layout(gpu, {empty.layout}), .rendering_format = target_format});
  const Pipeline sample = rect_pipeline(gpu, {.name = "Sample",
                                              .layout = flat.layout,
                                              .fragment = make_shader(gpu, "sample.frag", sample_frag),
                                              .rendering_format = target_format});
  gpu.run([&](VkCommandBuffer cmd) {
    for (const Image* image : {&target, &texture}) clear(cmd, *image, {}, VK_IMAGE_LAYOUT_GENERAL);
  });

  const auto pass = [&](VkCommandBuffer cmd, const char* name, const Pipeline& pipeline, const Set& set,
                        const Rect& rect) {
    begin_rendering(cmd, target);
    gpu.marked(cmd, name, [&] {
      pipeline.bind(cmd, set);
      draw(cmd, pipeline, rect);
    });
    vkCmdEndRendering(cmd);
    barrier(cmd);
  };
  const auto dispatch = [&](VkCommandBuffer cmd, const char* name, Copy what) {
    gpu.marked(cmd, name, [&] {
      copy.bind(cmd, words);
      push(cmd, copy.layout, what);
      vkCmdDispatch(cmd, 1, 1, 1);
    });
    barrier(cmd);
  };

  VkCommandBuffer first = gpu.command_buffer("First");
  Gpu::begin(first);
  set_viewport(first, size);
  pass(first, "Right", flat, empty, {});
  pass(first, "Unwritten texture", sample, empty, {.area = {0, 0, 0, 0}});
  dispatch(first, "Right", {.to = 3});
  dispatch(first, "Out of bounds", {.to = 4});
  dispatch(first, "Right", {.to = 2});
  gpu.marked(first, "Missing usage", [&] { vkCmdFillBuffer(first, small.handle, 0, 16, 0); });
  pass(first, "Wrong layout", sample, read_only, {});
  pass(first, "Right", flat, empty, {});
  Gpu::end(first);

  VkCommandBuffer second = gpu.command_buffer("Second");
  Gpu::begin(second);
  pass(second, "No viewport", flat, empty, {});
  Gpu::end(second);

  gpu.create(vkCreateSampler, vkDestroySampler,
             {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, .minLod = 2, .maxLod = 1});
  gpu.submit({first, second});
  gpu.wait();
}

}  // namespace faults
