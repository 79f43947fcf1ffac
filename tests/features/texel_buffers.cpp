// Buffers read and written through formatted views that start part of the way in. Red and blue come from the mapped
// "Colors". Green is word 65 of "Counts", to which the dispatch Count adds 3 by atomics, between the two renderings.
//
//   marker    colour            the view of Colors
//   Stale     10+f, 3f, 1       made before the first frame
//   Counted   10+f, 3(f+1), 1   the same
//   Fresh     20+f, 3(f+1), 2   further on, and lives within the frame
#include "viewer.h"

#include "texels_comp.spv.h"
#include "texels_frag.spv.h"

namespace features {
namespace {

constexpr uint32_t part_words = 64;  // No device asks a view's offset for more alignment.

VkBufferView view_part(Gpu& gpu, const Buffer& buffer, VkFormat format, uint32_t part) {
  return gpu.create(vkCreateBufferView, vkDestroyBufferView,
                    {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                     .buffer = buffer.handle,
                     .format = format,
                     .offset = 4 * part_words * part,
                     .range = VK_WHOLE_SIZE});
}

void write_view(const Gpu& gpu, const Set& set, const VkDescriptorSetLayoutBinding& binding, VkBufferView view) {
  const VkWriteDescriptorSet one{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                 .dstSet = set.handle,
                                 .dstBinding = binding.binding,
                                 .descriptorCount = 1,
                                 .descriptorType = binding.descriptorType,
                                 .pTexelBufferView = &view};
  vkUpdateDescriptorSets(gpu.device, 1, &one, 0, nullptr);
}

}  // namespace

void texel_buffers(const Options& options) {
  Stage stage("texel_buffers", {});
  Gpu& gpu = stage.gpu;
  const Buffer colors =
      make_buffer(gpu, "Colors", 3 * 4 * part_words, VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT, Memory::mapped);
  const Buffer counts = upload_buffer(gpu, "Counts", bytes_of(std::array<uint32_t, 2 * part_words>{}),
                                      VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT);
  const std::vector<VkDescriptorSetLayoutBinding> bindings = {
      {0, VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, 1, VK_SHADER_STAGE_ALL},
      {1, VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, 1, VK_SHADER_STAGE_ALL}};
  const Set lasting = allocate_set(gpu, "Lasting", bindings);
  const Set changing = allocate_set(gpu, "Changing", bindings);
  write_view(gpu, lasting, bindings[0], view_part(gpu, colors, target_format, 1));
  for (const Set& set : {lasting, changing})
    write_view(gpu, set, bindings[1], view_part(gpu, counts, VK_FORMAT_R32_UINT, 1));
  const Pipeline show = stage.pipeline("Show", texels_frag, make_layout(gpu, {lasting.layout}));
  const Pipeline counter =
      make_compute_pipeline(gpu, "Count", show.layout, make_shader(gpu, "texels.comp", texels_comp));

  VkCommandBuffer cmd = stage.cmd;
  stage.play(options, [&](uint32_t f) {
    for (const uint32_t part : {1, 2}) colors.as<uint32_t>()[part * part_words + 1] = texel({10 * part + f, 0, part});
    VkBufferView fresh = view_part(gpu, colors, target_format, 2);
    write_view(gpu, changing, bindings[0], fresh);
    stage.render([&] { Viewer{show, lasting}.step(stage, "Stale", {10 + f, 3 * f, 1}); });
    barrier(cmd);
    gpu.marked(cmd, "Count", [&] {
      counter.bind(cmd, lasting);
      vkCmdDispatch(cmd, 3, 1, 1);
    });
    barrier(cmd);
    stage.render_more([&] {
      Viewer{show, lasting}.step(stage, "Counted", {10 + f, 3 * (f + 1), 1});
      Viewer{show, changing}.step(stage, "Fresh", {20 + f, 3 * (f + 1), 2});
    });
    stage.flush();
    gpu.destroy(fresh);
  });
}

}  // namespace features
