// Push descriptors and the other bind and push calls of Vulkan 1.4. Set 1 is pushed: red and green are slots of
// "Slots", where slot k holds 10k+f, and blue is a texture of 100 or 150. A dynamic offset into set 0 picks one more
// slot, which is added to blue.
//
//   marker       colour                  how
//   Whole        10+f, 20+f, 100+f       all three bindings, and slot 0 in set 0
//   Partial      10+f, 30+f, 100+f       binding 1 alone
//   Template     40+f, 50+f, 150+f       all three, by a template
//   One entry    60+f, 50+f, 150+f       binding 0, by a template that is destroyed within the frame
//   Push 2       60+f, 50+f, 100+f       binding 2, by vkCmdPushDescriptorSet2
//   Template 2   70+f, 10+f, 150+f       all three, by vkCmdPushDescriptorSetWithTemplate2
//   Bind 2       70+f, 10+f, 170+f       slot 2 in set 0, by vkCmdBindDescriptorSets2, which leaves set 1 alone
//   Constants 2  71+f, 12+f, 173+f       plus 1, 2, 3, by vkCmdPushConstants2
#include "stage.h"

#include "pushed_frag.spv.h"

namespace features {
namespace {

constexpr uint32_t slot_bytes = 256;
constexpr uint32_t pushed_set = 1;
constexpr VkPipelineBindPoint graphics = VK_PIPELINE_BIND_POINT_GRAPHICS;
constexpr std::array types = {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                              VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER};

// Takes the first bindings from an array of Descriptor.
VkDescriptorUpdateTemplate make_template(Gpu& gpu, VkPipelineLayout layout, uint32_t bindings) {
  std::vector<VkDescriptorUpdateTemplateEntry> entries;
  for (uint32_t i = 0; i < bindings; ++i) {
    const size_t member = i == 2 ? offsetof(Descriptor, image) : offsetof(Descriptor, buffer);
    entries.push_back({i, 0, 1, types[i], i * sizeof(Descriptor) + member, 0});
  }
  return gpu.create(vkCreateDescriptorUpdateTemplate, vkDestroyDescriptorUpdateTemplate,
                    {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
                     .descriptorUpdateEntryCount = bindings,
                     .pDescriptorUpdateEntries = entries.data(),
                     .templateType = VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS,
                     .pipelineBindPoint = graphics,
                     .pipelineLayout = layout,
                     .set = pushed_set});
}

}  // namespace

void push_descriptors(const Options& options) {
  Stage stage("push_descriptors",
              {.version = VK_API_VERSION_1_4, .features = {FEATURE_1_4(pushDescriptor), FEATURE_1_4(maintenance6)}});
  Gpu& gpu = stage.gpu;
  const Buffer slots =
      make_buffer(gpu, "Slots", 8 * slot_bytes, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                  Memory::mapped);
  const auto slot = [&](VkDescriptorType type, uint32_t k) {
    return Descriptor{type, {slots.handle, k * slot_bytes, 16}};
  };
  VkSampler sampler = make_sampler(gpu, VK_FILTER_NEAREST);
  Descriptor dim;
  Descriptor bright;
  gpu.run([&](VkCommandBuffer cmd) {
    dim = sampled(make_swatch(gpu, cmd, "Dim", {0, 0, 100}), sampler);
    bright = sampled(make_swatch(gpu, cmd, "Bright", {0, 0, 150}), sampler);
  });
  const Set bound = make_set(gpu, "Bound", {slot(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 0)});
  constexpr VkShaderStageFlags fragment = VK_SHADER_STAGE_FRAGMENT_BIT;
  VkPipelineLayout layout = make_layout(
      gpu, {bound.layout,
            make_set_layout(gpu, {{0, types[0], 1, fragment}, {1, types[1], 1, fragment}, {2, types[2], 1, fragment}},
                            VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT)});
  const Pipeline pipeline = stage.pipeline("Pushed", pushed_frag, layout);
  VkDescriptorUpdateTemplate whole = make_template(gpu, layout, 3);

  VkCommandBuffer cmd = stage.cmd;
  const auto paint = [&](const char* marker, Rgba expected) {
    stage.step(marker, expected, [&] { stage.fill(pipeline); });
  };
  const auto steps = [&](uint32_t f, VkDescriptorUpdateTemplate one_entry) {
    uint32_t offset = 0;
    pipeline.bind(cmd);
    vkCmdBindDescriptorSets(cmd, graphics, layout, 0, 1, &bound.handle, 1, &offset);
    std::array data = {slot(types[0], 1), slot(types[1], 2), dim};
    const std::array writes = {write_of(nullptr, 0, 0, data[0]), write_of(nullptr, 1, 0, data[1]),
                               write_of(nullptr, 2, 0, data[2])};
    PROC(vkCmdPushDescriptorSet)(cmd, graphics, layout, pushed_set, 3, writes.data());
    paint("Whole", {10 + f, 20 + f, 100 + f});

    data[1] = slot(types[1], 3);
    PROC(vkCmdPushDescriptorSet)(cmd, graphics, layout, pushed_set, 1, &writes[1]);
    paint("Partial", {10 + f, 30 + f, 100 + f});

    data = {slot(types[0], 4), slot(types[1], 5), bright};
    PROC(vkCmdPushDescriptorSetWithTemplate)(cmd, whole, layout, pushed_set, &data);
    paint("Template", {40 + f, 50 + f, 150 + f});

    data = {slot(types[0], 6), {}, dim};
    PROC(vkCmdPushDescriptorSetWithTemplate)(cmd, one_entry, layout, pushed_set, &data);
    paint("One entry", {60 + f, 50 + f, 150 + f});

    const VkPushDescriptorSetInfo push_info{
        VK_STRUCTURE_TYPE_PUSH_DESCRIPTOR_SET_INFO, nullptr, fragment, layout, pushed_set, 1, &writes[2]};
    PROC(vkCmdPushDescriptorSet2)(cmd, &push_info);
    paint("Push 2", {60 + f, 50 + f, 100 + f});

    data = {slot(types[0], 7), slot(types[1], 1), bright};
    const VkPushDescriptorSetWithTemplateInfo template_info{
        VK_STRUCTURE_TYPE_PUSH_DESCRIPTOR_SET_WITH_TEMPLATE_INFO, nullptr, whole, layout, pushed_set, &data};
    PROC(vkCmdPushDescriptorSetWithTemplate2)(cmd, &template_info);
    paint("Template 2", {70 + f, 10 + f, 150 + f});

    offset = 2 * slot_bytes;
    const VkBindDescriptorSetsInfo bind_info{
        VK_STRUCTURE_TYPE_BIND_DESCRIPTOR_SETS_INFO, nullptr, fragment, layout, 0, 1, &bound.handle, 1, &offset};
    PROC(vkCmdBindDescriptorSets2)(cmd, &bind_info);
    paint("Bind 2", {70 + f, 10 + f, 170 + f});

    stage.step("Constants 2", {71 + f, 12 + f, 173 + f}, [&] {
      const Rect rect{stage.area(), floats({1, 2, 3})};
      const VkPushConstantsInfo info{
          VK_STRUCTURE_TYPE_PUSH_CONSTANTS_INFO, nullptr, layout, push_range.stageFlags, 0, sizeof rect, &rect};
      PROC(vkCmdPushConstants2)(cmd, &info);
      vkCmdDraw(cmd, rect_vertices, 1, 0, 0);
    });
  };
  stage.play(options, [&](uint32_t f) {
    for (uint32_t k = 0; k < 8; ++k) slots.as<uint32_t>()[k * slot_bytes / 4] = 10 * k + f;
    VkDescriptorUpdateTemplate one_entry = make_template(gpu, layout, 1);
    stage.render([&] { steps(f, one_entry); });
    stage.flush();
    gpu.destroy(one_entry);
  });
}

}  // namespace features
