// One binding of four mutable descriptors. The image is 10, 20, 30, and the mapped buffer holds 100+f, 0, 1.
//
//   marker     element   which holds
//   Image      0         the image, having held the buffer first
//   Buffer     1         the buffer, having held the image first
//   Changing   2         the image if f is even, else the buffer
//   Copied     3         the other of them, by a copy from element 1 or 0
#include "stage.h"

#include "mutable_frag.spv.h"

namespace features {

void mutable_descriptors(const Options& options) {
  Stage stage("mutable_descriptors", {.extensions = {VK_EXT_MUTABLE_DESCRIPTOR_TYPE_EXTENSION_NAME},
                                      .features = {FEATURE(MutableDescriptorTypeFeaturesEXT,
                                                           MUTABLE_DESCRIPTOR_TYPE_FEATURES_EXT, mutableDescriptorType),
                                                   FEATURE_1_0(shaderSampledImageArrayDynamicIndexing),
                                                   FEATURE_1_0(shaderStorageBufferArrayDynamicIndexing),
                                                   FEATURE_1_2(descriptorBindingPartiallyBound)}});
  Gpu& gpu = stage.gpu;
  const std::array types = {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};
  const VkMutableDescriptorTypeListEXT list{count(types), types.data()};
  const VkMutableDescriptorTypeCreateInfoEXT lists{VK_STRUCTURE_TYPE_MUTABLE_DESCRIPTOR_TYPE_CREATE_INFO_EXT, nullptr,
                                                   1, &list};
  const VkDescriptorBindingFlags partial = VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
  const VkDescriptorSetLayoutBindingFlagsCreateInfo flags{
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, &lists, 1, &partial};
  const Set heap =
      allocate_set(gpu, {.name = "Heap",
                         .bindings = {{0, VK_DESCRIPTOR_TYPE_MUTABLE_EXT, 4, VK_SHADER_STAGE_FRAGMENT_BIT}},
                         .pool_sizes = {{VK_DESCRIPTOR_TYPE_MUTABLE_EXT, 4}},
                         .layout_chain = &flags});
  const Pipeline pick = stage.pipeline("Pick", mutable_frag, make_layout(gpu, {heap.layout}));
  const Buffer color = make_buffer(gpu, "Color", sizeof(Rgba), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, Memory::mapped);
  Image swatch;
  gpu.run([&](VkCommandBuffer cmd) { swatch = make_swatch(gpu, cmd, "Swatch", {10, 20, 30}); });
  const std::array held = {Descriptor{.type = types[0], .image = {nullptr, swatch.view, readable}}, storage(color)};
  for (uint32_t i = 0; i < 2; ++i) {
    write(gpu, heap.handle, 0, i, held[1 - i]);
    write(gpu, heap.handle, 0, i, held[i]);
  }

  stage.play(options, [&](uint32_t f) {
    const std::array<Rgba, 2> colors{{{10, 20, 30}, {100 + f, 0, 1}}};
    color.as<Rgba>()[0] = colors[1];
    write(gpu, heap.handle, 0, 2, held[f % 2]);
    copy_descriptor(gpu, heap.handle, 0, 1 - f % 2, 3);
    const auto paint = [&](const char* marker, uint32_t element, uint32_t kind) {
      stage.step(marker, colors[kind], [&] { stage.fill(pick, {}, element + 10 * kind); });
    };
    stage.render([&] {
      pick.bind(stage.cmd, heap);
      paint("Image", 0, 0);
      paint("Buffer", 1, 1);
      paint("Changing", 2, f % 2);
      paint("Copied", 3, 1 - f % 2);
    });
  });
}

}  // namespace features
