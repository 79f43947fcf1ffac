// Pipelines linked from graphics pipeline libraries, whose layouts are independent and whose shaders come inline. Green
// is from a buffer in set 1, and blue from a specialisation constant of the fragment library. The libraries' layouts
// are destroyed at once. A library itself must last as long as what is linked from it is used.
//
//   marker      colour           linked
//   Fast        10+f, 77, 1      from four libraries
//   Optimised   20+f, 77, 2      likewise, with link-time optimisation
//   Nested      30+f, 77, 3      from two libraries, each itself linked from two
//   Fresh       40+f, 77, 100+f  within the frame, from three old libraries and a new one; both die within it too
#include "recipe.h"

#include "rect_vert.spv.h"
#include "tinted_frag.spv.h"

namespace features {
namespace {

constexpr VkPipelineCreateFlags as_library =
    VK_PIPELINE_CREATE_LIBRARY_BIT_KHR | VK_PIPELINE_CREATE_RETAIN_LINK_TIME_OPTIMIZATION_INFO_BIT_EXT;

VkPipelineLayout independent_layout(Gpu& gpu, const std::vector<VkDescriptorSetLayout>& sets) {
  return gpu.create(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                    {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                     .flags = VK_PIPELINE_LAYOUT_CREATE_INDEPENDENT_SETS_BIT_EXT,
                     .setLayoutCount = count(sets),
                     .pSetLayouts = sets.data(),
                     .pushConstantRangeCount = 1,
                     .pPushConstantRanges = &push_range});
}

struct Linker {
  VkPipeline part(VkGraphicsPipelineLibraryFlagsEXT which, Recipe recipe = {}) {
    const VkGraphicsPipelineLibraryCreateInfoEXT library{
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT, .flags = which};
    recipe.chain = &library;
    recipe.adjust = [](VkGraphicsPipelineCreateInfo& info) { info.flags = as_library; };
    return recipe.make(gpu, "").handle;
  }

  VkPipeline shader_part(VkShaderStageFlagBits kind, std::span<const uint32_t> code, uint32_t blue = 0) {
    const bool vertex = kind == VK_SHADER_STAGE_VERTEX_BIT;
    const VkShaderModuleCreateInfo module{
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size_bytes(), .pCode = code.data()};
    const VkSpecializationMapEntry entry{0, 0, sizeof blue};
    const VkSpecializationInfo constants{1, &entry, sizeof blue, &blue};
    VkPipelineLayout own = vertex ? independent_layout(gpu, {unused}) : independent_layout(gpu, {nullptr, tint});
    VkPipeline library = part(vertex ? VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT
                                     : VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT,
                              {.layout = own,
                               .stages = {{.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                           .pNext = &module,
                                           .stage = kind,
                                           .pName = "main",
                                           .pSpecializationInfo = &constants}}});
    gpu.destroy(own);
    return library;
  }

  std::vector<VkPipeline> all_parts(uint32_t blue) {
    return {part(VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT),
            part(VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT),
            shader_part(VK_SHADER_STAGE_VERTEX_BIT, rect_vert),
            shader_part(VK_SHADER_STAGE_FRAGMENT_BIT, tinted_frag, blue)};
  }

  Pipeline link(const std::string& name, const std::vector<VkPipeline>& parts, VkPipelineCreateFlags flags = 0) {
    const VkPipelineLibraryCreateInfoKHR list{.sType = VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR,
                                              .libraryCount = count(parts),
                                              .pLibraries = parts.data()};
    const VkGraphicsPipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, .pNext = &list, .flags = flags, .layout = layout};
    VkPipeline pipeline{};
    check(vkCreateGraphicsPipelines(gpu.device, nullptr, 1, &info, nullptr, &pipeline));
    return {gpu.named(gpu.own(pipeline, vkDestroyPipeline), name), layout, VK_PIPELINE_BIND_POINT_GRAPHICS};
  }

  Gpu& gpu;
  VkDescriptorSetLayout tint;
  VkDescriptorSetLayout unused = make_set_layout(gpu, {});
  VkPipelineLayout layout = independent_layout(gpu, {unused, tint});
};

}  // namespace

void libraries(const Options& options) {
  Stage stage("libraries",
              {.extensions = {VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME, VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME},
               .features = {FEATURE(GraphicsPipelineLibraryFeaturesEXT, GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT,
                                    graphicsPipelineLibrary)}});
  Gpu& gpu = stage.gpu;
  const Buffer green =
      upload_buffer(gpu, "Green", bytes_of(std::array{Rgba{0, 77}}), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  const Set tint = allocate_set(gpu, "Tint", {{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_FRAGMENT_BIT}});
  write(gpu, tint.handle, 0, 0, storage(green));
  Linker linker{gpu, tint.layout};
  const Pipeline fast = linker.link("Fast", linker.all_parts(1));
  const Pipeline optimised =
      linker.link("Optimised", linker.all_parts(2), VK_PIPELINE_CREATE_LINK_TIME_OPTIMIZATION_BIT_EXT);
  std::vector<VkPipeline> parts = linker.all_parts(3);
  const Pipeline nested = linker.link("Nested", {linker.link("Interfaces", {parts[0], parts[1]}, as_library).handle,
                                                 linker.link("Shaders", {parts[2], parts[3]}, as_library).handle});

  const auto paint = [&](const char* marker, const Pipeline& pipeline, uint32_t red, uint32_t blue) {
    stage.step(marker, {red, 77, blue}, [&] {
      pipeline.bind(stage.cmd, tint, 1);
      stage.fill(pipeline, {red});
    });
  };
  stage.play(options, [&](uint32_t f) {
    parts[3] = linker.shader_part(VK_SHADER_STAGE_FRAGMENT_BIT, tinted_frag, 100 + f);
    const Pipeline fresh = linker.link("Fresh", parts);
    stage.render([&] {
      paint("Fast", fast, 10 + f, 1);
      paint("Optimised", optimised, 20 + f, 2);
      paint("Nested", nested, 30 + f, 3);
      paint("Fresh", fresh, 40 + f, 100 + f);
    });
    stage.flush();
    gpu.destroy(parts[3]);
    gpu.destroy(fresh.handle);
  });
}

}  // namespace features
