// One partially bound, update-after-bind set: 8 buffers, and 100 textures where its layout allows 1000. Most slots are
// never written, and some name objects that are destroyed.
//
//   marker   colour              from
//   Early    10, 20, 30          texture 3, written before the first frame
//   Last     40, 50, 60          texture 99, likewise
//   Late     as Early if f is    texture 10, which names a destroyed view while the draw is recorded and is written
//            even, else as Last  just before the submit
//   Copied   the other of them   texture 11, copied from 3 or 99 just before the submit
//   Fresh    100+f, 0, 7         texture 20+f%64, an image that lives within the frame
//   Buffer   0, 100+f, f%2       buffer 6, pointed just before the submit at one half of "Colors"
#include "stage.h"

#include "bindless_frag.spv.h"

namespace features {
namespace {

constexpr uint32_t buffers = 0;  // the bindings
constexpr uint32_t textures = 1;
constexpr uint32_t first_buffer_slot = 1000;  // to bindless.frag
constexpr VkDeviceSize half = 256;

Set make_table(Gpu& gpu) {
  constexpr VkDescriptorBindingFlags loose =
      VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT | VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT;
  const std::array flags = {loose, loose | VK_DESCRIPTOR_BINDING_VARIABLE_DESCRIPTOR_COUNT_BIT};
  const VkDescriptorSetLayoutBindingFlagsCreateInfo flags_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO,
      .bindingCount = count(flags),
      .pBindingFlags = flags.data()};
  const uint32_t allocated = 100;
  const VkDescriptorSetVariableDescriptorCountAllocateInfo variable{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_ALLOCATE_INFO,
      .descriptorSetCount = 1,
      .pDescriptorCounts = &allocated};
  return allocate_set(
      gpu,
      {.name = "Table",
       .bindings = {{buffers, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 8, VK_SHADER_STAGE_FRAGMENT_BIT},
                    {textures, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 1000, VK_SHADER_STAGE_FRAGMENT_BIT}},
       .pool_sizes = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 8}, {VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, allocated}},
       .layout_chain = &flags_info,
       .allocation_chain = &variable,
       .update_after_bind = true});
}

}  // namespace

void bindless(const Options& options) {
  Stage stage(
      "bindless",
      {.features = {FEATURE_1_0(shaderSampledImageArrayDynamicIndexing),
                    FEATURE_1_0(shaderStorageBufferArrayDynamicIndexing), FEATURE_1_2(runtimeDescriptorArray),
                    FEATURE_1_2(descriptorBindingPartiallyBound), FEATURE_1_2(descriptorBindingVariableDescriptorCount),
                    FEATURE_1_2(descriptorBindingSampledImageUpdateAfterBind),
                    FEATURE_1_2(descriptorBindingStorageBufferUpdateAfterBind),
                    FEATURE_1_2(shaderSampledImageArrayNonUniformIndexing)}});
  Gpu& gpu = stage.gpu;
  const Set table = make_table(gpu);
  const Pipeline pick = stage.pipeline("Pick", bindless_frag, make_layout(gpu, {table.layout}));
  VkSampler sampler = make_sampler(gpu, VK_FILTER_NEAREST);
  const Buffer colors = make_buffer(gpu, "Colors", 2 * half, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, Memory::mapped);
  constexpr std::array<Rgba, 2> shades{{{10, 20, 30}, {40, 50, 60}}};
  constexpr std::array<uint32_t, 2> slots{3, 99};
  std::array<Image, 2> lasting;
  gpu.run([&](VkCommandBuffer cmd) {
    lasting = {make_swatch(gpu, cmd, "Early", shades[0]), make_swatch(gpu, cmd, "Last", shades[1])};
  });
  for (uint32_t i = 0; i < 2; ++i) write(gpu, table.handle, textures, slots[i], sampled(lasting[i], sampler));

  VkSampler dead_sampler = make_sampler(gpu, VK_FILTER_LINEAR);
  const Buffer dead_buffer = make_buffer(gpu, "Dead", 16, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  write(gpu, table.handle, textures, 4, sampled(lasting[0], dead_sampler));
  write(gpu, table.handle, buffers, 5, storage(dead_buffer));
  gpu.destroy(dead_sampler);
  destroy(gpu, dead_buffer);

  VkCommandBuffer cmd = stage.cmd;
  stage.play(options, [&](uint32_t f) {
    const uint32_t now = f % 2;
    const Image fresh = make_swatch(gpu, cmd, "Fresh", {100 + f, 0, 7});
    write(gpu, table.handle, textures, 20 + f % 64, sampled(fresh, sampler));
    colors.as<Rgba>()[now * half / sizeof(Rgba)] = {0, 100 + f, now};
    stage.render([&] {
      pick.bind(cmd, table);
      stage.step("Early", shades[0], [&] { stage.fill(pick, {}, slots[0]); });
      stage.step("Last", shades[1], [&] { stage.fill(pick, {}, slots[1]); });
      stage.step("Late", shades[now], [&] { stage.fill(pick, {}, 10); });
      stage.step("Copied", shades[1 - now], [&] { stage.fill(pick, {}, 11); });
      stage.step("Fresh", {100 + f, 0, 7}, [&] { stage.fill(pick, {}, 20 + f % 64); });
      stage.step("Buffer", {0, 100 + f, now}, [&] { stage.fill(pick, {}, first_buffer_slot + 6); });
    });
    Image late = lasting[now];
    stage.flush([&] {
      late.view = make_view(gpu, late);
      write(gpu, table.handle, textures, 10, sampled(late, sampler));
      write(gpu, table.handle, buffers, 6, {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {colors.handle, now * half, half}});
      copy_descriptor(gpu, table.handle, textures, slots[1 - now], 11);
    });
    gpu.destroy(late.view);
    destroy(gpu, fresh);
  });
}

}  // namespace features
