// How objects are described, and how long they live.
#include <cstdio>
#include <set>

#include "stage.h"

#include "carry_frag.spv.h"
#include "palette_frag.spv.h"
#include "slots_frag.spv.h"

namespace traps {
namespace {

// Becomes a pointer or a handle of any type, which faults if it is followed.
struct Junk {
  template <class T>
  operator T*() const {
    return reinterpret_cast<T*>(uintptr_t{0xbad0});
  }
};
constexpr Junk junk;

VkDescriptorPool make_descriptor_pool(Gpu& gpu, const std::vector<VkDescriptorPoolSize>& sizes,
                                      VkDescriptorPoolCreateFlags flags = 0, const void* chain = nullptr) {
  return gpu.create(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                    {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                     .pNext = chain,
                     .flags = flags,
                     .maxSets = 1,
                     .poolSizeCount = count(sizes),
                     .pPoolSizes = sizes.data()});
}

Set set_from(const Gpu& gpu, VkDescriptorPool pool, VkDescriptorSetLayout layout) {
  Set set{.layout = layout};
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = pool,
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  check(vkAllocateDescriptorSets(gpu.device, &info, &set.handle));
  return set;
}

}  // namespace

// For n of 0 to 2, "Life n" draws 50(n+1), f, 0 in column n from the buffer "Colors n", which is then destroyed so that
// the next may get its handle. "Twin" draws 0, 40, f in column 3 through a sampler whose identical twin is destroyed.
// Prints whether any handle came back.
void handles(uint32_t frames) {
  Stage stage(frames);
  const Palette palette(stage);
  const Image texture = make_target(stage, "Texture", VK_IMAGE_USAGE_SAMPLED_BIT);
  stage.step([&](VkCommandBuffer cmd) { clear(cmd, texture, {0, 40, 0}, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL); });
  VkSampler twin = make_sampler(stage, VK_FILTER_NEAREST);
  const Set set = make_set(stage, "Twin set", {sampled(texture, make_sampler(stage, VK_FILTER_NEAREST))});
  stage.destroy(twin);
  const Pipeline carry = stage.pipeline(
      {.layout = make_layout(stage, {set.layout}), .fragment = make_shader(stage, "carry.frag", carry_frag)});

  std::set<VkBuffer> seen;
  bool came_back = false;
  stage.play([&](uint32_t f) {
    for (uint32_t n = 0; n < 3; ++n) {
      const Buffer colors = make_colors(stage, "Colors " + std::to_string(n));
      came_back |= !seen.insert(colors.handle).second;
      colors.as<Vec4>()[0] = floats({50 * (n + 1), f, 0});
      palette.point(palette.set.handle, colors.handle);
      stage.render([&](VkCommandBuffer cmd) {
        palette.pipeline.bind(cmd, palette.set);
        stage.paint(cmd, "Life " + std::to_string(n), palette.pipeline, {columns(n)});
      });
      destroy(stage, colors);
    }
    stage.render([&](VkCommandBuffer cmd) {
      carry.bind(cmd, set);
      stage.paint(cmd, "Twin", carry, {columns(3), floats({0, 0, f})});
    });
  });
  std::fprintf(stderr, "a handle came back: %s\n", came_back ? "yes" : "no");
  const uint32_t f = stage.last;
  stage.expect_columns({{50, f, 0}, {100, f, 0}, {150, f, 0}, {0, 40, f}});
}

// Every pointer and handle that Vulkan ignores here holds garbage, in objects made before the frames and in calls made
// during them. "Drawn" fills column 0 with 70, f, 0. "Discarded" covers everything with rasterization off.
void garbage(uint32_t frames) {
  Stage stage(frames);
  VkBuffer colors = stage.create(vkCreateBuffer, vkDestroyBuffer,
                                 {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = 4 * sizeof(Vec4),
                                  .usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
                                  .queueFamilyIndexCount = 3,
                                  .pQueueFamilyIndices = junk});
  VkDeviceMemory memory = allocate(stage, stage.needs_of(colors), Memory::mapped);
  check(vkBindBufferMemory(stage.device, colors, memory, 0));
  auto* color = static_cast<Vec4*>(map(stage, memory));

  Image image{.desc = {.extent = {1, 1, 1}, .usage = VK_IMAGE_USAGE_SAMPLED_BIT}};
  VkImageCreateInfo described = image_info(image.desc);
  described.queueFamilyIndexCount = 3;
  described.pQueueFamilyIndices = junk;
  image.handle = stage.create(vkCreateImage, vkDestroyImage, described);
  check(vkBindImageMemory(stage.device, image.handle, allocate(stage, stage.needs_of(image), Memory::device), 0));
  image.view = make_view(stage, image);

  const Set set = allocate_set(stage, "Set",
                               {{0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1, VK_SHADER_STAGE_ALL, junk},
                                {1, VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 1, VK_SHADER_STAGE_ALL, junk},
                                {2, VK_DESCRIPTOR_TYPE_SAMPLER, 1, VK_SHADER_STAGE_ALL}});
  const VkDescriptorBufferInfo whole{colors, 0, VK_WHOLE_SIZE};
  const VkDescriptorImageInfo only_view{junk, image.view, VK_IMAGE_LAYOUT_GENERAL};
  const VkDescriptorImageInfo only_sampler{make_sampler(stage, VK_FILTER_NEAREST), junk};
  constexpr VkStructureType write = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET;
  const std::vector<VkWriteDescriptorSet> writes = {
      {write, nullptr, set.handle, 0, 0, 1, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, junk, &whole, junk},
      {write, nullptr, set.handle, 1, 0, 1, VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, &only_view, junk, junk},
      {write, nullptr, set.handle, 2, 0, 1, VK_DESCRIPTOR_TYPE_SAMPLER, &only_sampler, junk, junk}};

  RawPipeline raw(stage, {.layout = make_layout(stage, {set.layout}),
                          .fragment = make_shader(stage, "palette.frag", palette_frag)});
  raw.viewport.pViewports = junk;
  raw.viewport.pScissors = junk;
  raw.vertices.pVertexBindingDescriptions = junk;
  raw.info.pTessellationState = junk;
  raw.info.pDepthStencilState = junk;
  raw.info.basePipelineHandle = junk;
  const Pipeline drawing = raw.create(stage);
  raw.raster.rasterizerDiscardEnable = VK_TRUE;
  raw.info.stageCount = 1;
  raw.info.pViewportState = junk;
  raw.info.pMultisampleState = junk;
  raw.info.pColorBlendState = junk;
  const Pipeline discarding = raw.create(stage);

  const VkFramebufferAttachmentImageInfo like_target{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_ATTACHMENT_IMAGE_INFO,
                                                     .usage = stage.target.desc.usage,
                                                     .width = side,
                                                     .height = side,
                                                     .layerCount = 1,
                                                     .viewFormatCount = 1,
                                                     .pViewFormats = &stage.target.desc.format};
  const VkFramebufferAttachmentsCreateInfo images{VK_STRUCTURE_TYPE_FRAMEBUFFER_ATTACHMENTS_CREATE_INFO, nullptr, 1,
                                                  &like_target};
  VkFramebuffer imageless =
      stage.create(vkCreateFramebuffer, vkDestroyFramebuffer,
                   {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, &images, VK_FRAMEBUFFER_CREATE_IMAGELESS_BIT,
                    stage.pass.render_pass, 1, junk, side, side, 1});
  const VkRenderPassAttachmentBeginInfo views{VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO, nullptr, 1,
                                              &stage.target.view};
  const VkRenderPassBeginInfo beginning{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                        .pNext = &views,
                                        .renderPass = stage.pass.render_pass,
                                        .framebuffer = imageless,
                                        .renderArea = {.extent = size},
                                        .pClearValues = junk};

  VkCommandBuffer cmd = stage.command_buffer("Frame");
  stage.play([&](uint32_t f) {
    *color = floats({70, f, 0});
    vkUpdateDescriptorSets(stage.device, count(writes), writes.data(), 0, junk);
    Gpu::begin(cmd, 0, junk);
    vkCmdBeginRenderPass(cmd, &beginning, VK_SUBPASS_CONTENTS_INLINE);
    set_viewport(cmd, size);
    drawing.bind(cmd, set);
    stage.paint(cmd, "Drawn", drawing, {columns(0)});
    stage.paint(cmd, "Discarded", discarding, {});
    vkCmdEndRenderPass(cmd);
    Gpu::end(cmd);
    stage.submit({cmd}, {.pWaitSemaphores = junk, .pWaitDstStageMask = junk, .pSignalSemaphores = junk});
  });
  stage.expect_columns({{70, stage.last, 0}, {}});
}

// A pipeline is linked from four libraries, each made with garbage for the state of the other three.
// "Drawn" fills column 0 with 75, f, 0.
void garbage_parts(uint32_t frames) {
  Stage stage(frames, {VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME, VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME});
  if (!stage.has(VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME)) die("the device lacks pipeline libraries");
  RawPipeline raw(stage, {});
  const VkGraphicsPipelineCreateInfo whole = raw.info;
  constexpr VkFlags fetch = VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT;
  constexpr VkFlags vertex = VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT;
  constexpr VkFlags fragment = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT;
  constexpr VkFlags output = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT;
  std::vector<VkPipeline> parts;
  for (const VkFlags part : {fetch, vertex, fragment, output}) {
    const auto only_for = [&](VkFlags owners, auto& pointer) {
      if (!(owners & part)) pointer = junk;
    };
    const VkGraphicsPipelineLibraryCreateInfoEXT which{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT,
                                                       nullptr, part};
    VkGraphicsPipelineCreateInfo& info = raw.info = whole;
    info.pNext = &which;
    info.flags = VK_PIPELINE_CREATE_LIBRARY_BIT_KHR;
    info.stageCount = part & (vertex | fragment) ? 1 : 0;
    info.pStages = &raw.stages[part == fragment ? 1 : 0];
    only_for(vertex | fragment, info.pStages);
    only_for(fetch, info.pVertexInputState);
    only_for(fetch, info.pInputAssemblyState);
    only_for(vertex, info.pTessellationState);
    only_for(vertex, info.pViewportState);
    only_for(vertex, info.pRasterizationState);
    only_for(fragment | output, info.pMultisampleState);
    only_for(fragment, info.pDepthStencilState);
    only_for(output, info.pColorBlendState);
    parts.push_back(raw.create(stage).handle);
  }
  const VkPipelineLibraryCreateInfoKHR list{VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR, nullptr, count(parts),
                                            parts.data()};
  raw.info = {.sType = whole.sType, .pNext = &list, .layout = whole.layout, .renderPass = whole.renderPass};
  const Pipeline linked = raw.create(stage);
  stage.play([&](uint32_t f) {
    stage.render([&](VkCommandBuffer cmd) { stage.paint(cmd, "Drawn", linked, {columns(0), floats({75, f, 0})}); });
  });
  stage.expect_columns({{75, stage.last, 0}, {}});
}

// Column n is 60(n+1), f, 0, through a command buffer and a set that then end: with their pools' reset ("Reset"), by
// being freed ("Freed"), or with their pools ("Destroyed"). Each pool has room for one set.
void pools(uint32_t frames) {
  Stage stage(frames);
  const Palette palette(stage);
  const std::vector<VkDescriptorPoolSize> sizes = {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1}};
  const std::array colors = {make_colors(stage, "Colors 0"), make_colors(stage, "Colors 1"),
                             make_colors(stage, "Colors 2")};
  VkDescriptorPool sets = make_descriptor_pool(stage, sizes, VK_DESCRIPTOR_POOL_CREATE_FREE_DESCRIPTOR_SET_BIT);
  VkCommandPool commands = stage.make_pool(stage.main.family, 0);
  VkCommandBuffer lasting = stage.commands_from(commands);

  stage.play([&](uint32_t f) {
    const auto use = [&](uint32_t n, const char* marker, VkCommandBuffer cmd, VkDescriptorPool pool) {
      const Set set = set_from(stage, pool, palette.set.layout);
      colors[n].as<Vec4>()[0] = floats({60 * (n + 1), f, 0});
      palette.point(set.handle, colors[n].handle);
      Gpu::begin(cmd);
      stage.pass.begin(cmd);
      palette.pipeline.bind(cmd, set);
      stage.paint(cmd, marker, palette.pipeline, {columns(n)});
      vkCmdEndRenderPass(cmd);
      Gpu::end(cmd);
      stage.submit({cmd});
      stage.wait();
      return set.handle;
    };
    use(0, "Reset", lasting, sets);
    check(vkResetCommandPool(stage.device, commands, f % 2 ? VK_COMMAND_POOL_RESET_RELEASE_RESOURCES_BIT : 0));
    check(vkResetDescriptorPool(stage.device, sets, 0));

    // Null handles among those to free are allowed.
    const std::array<VkCommandBuffer, 2> freed_commands = {nullptr, stage.commands_from(commands)};
    const std::array<VkDescriptorSet, 2> freed_sets = {nullptr, use(1, "Freed", freed_commands[1], sets)};
    vkFreeCommandBuffers(stage.device, commands, 2, freed_commands.data());
    check(vkFreeDescriptorSets(stage.device, sets, 2, freed_sets.data()));

    VkCommandPool brief_commands = stage.make_pool(stage.main.family);
    VkDescriptorPool brief_sets = make_descriptor_pool(stage, sizes);
    use(2, "Destroyed", stage.commands_from(brief_commands), brief_sets);
    stage.destroy(brief_commands);
    stage.destroy(brief_sets);
  });
  const uint32_t f = stage.last;
  stage.expect_columns({{60, f, 0}, {120, f, 0}, {180, f, 0}});
}

// One command buffer, recorded before its set is written, is submitted twice a frame. "Slots" fills column 0 with
// 50, f, 100 and then with 50, f, 150. Red and green come from an inline block, of which each frame rewrites bytes 20
// to 23. Blue comes from slot 1 of three, updated after binding. Slot 0 names a dead buffer and slot 2 was never
// written.
void descriptors(uint32_t frames) {
  Stage stage(frames);
  constexpr uint32_t block_bytes = 2 * sizeof(Vec4);
  constexpr VkDescriptorType block = VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
  constexpr VkDescriptorType slot = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  constexpr VkDescriptorBindingFlags late = VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT;
  const std::array<VkDescriptorBindingFlags, 2> flags = {late, late | VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT};
  const std::array<VkDescriptorSetLayoutBinding, 2> bindings = {
      {{0, block, block_bytes, VK_SHADER_STAGE_FRAGMENT_BIT}, {1, slot, 3, VK_SHADER_STAGE_FRAGMENT_BIT}}};
  const VkDescriptorSetLayoutBindingFlagsCreateInfo binding_flags{
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, nullptr, 2, flags.data()};
  VkDescriptorSetLayout layout =
      stage.create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                   {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, &binding_flags,
                    VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT, 2, bindings.data()});
  const VkDescriptorPoolInlineUniformBlockCreateInfo one_block{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_INLINE_UNIFORM_BLOCK_CREATE_INFO, nullptr, 1};
  const Set set = set_from(stage,
                           make_descriptor_pool(stage, {{block, block_bytes}, {slot, 3}},
                                                VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT, &one_block),
                           layout);
  const Pipeline pipeline = stage.pipeline(
      {.layout = make_layout(stage, {layout}), .fragment = make_shader(stage, "slots.frag", slots_frag)});

  const auto write_bytes = [&](uint32_t offset, const auto& value) {
    const VkWriteDescriptorSetInlineUniformBlock bytes{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK,
                                                       nullptr, sizeof value, &value};
    const VkWriteDescriptorSet write{
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, &bytes, set.handle, 0, offset, sizeof value, block};
    vkUpdateDescriptorSets(stage.device, 1, &write, 0, nullptr);
  };
  const auto write_slot = [&](uint32_t index, const Buffer& buffer) {
    const VkDescriptorBufferInfo whole = storage(buffer).buffer;
    const VkWriteDescriptorSet write{
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set.handle, 1, index, 1, slot, nullptr, &whole};
    vkUpdateDescriptorSets(stage.device, 1, &write, 0, nullptr);
  };
  const auto blue = [&](uint32_t value) {
    const Buffer buffer = make_buffer(stage, "Blue " + std::to_string(value), sizeof(Vec4),
                                      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, Memory::mapped);
    buffer.as<Vec4>()[0] = floats({0, 0, value, 0});
    return buffer;
  };

  VkCommandBuffer cmd = stage.command_buffer("Recorded once");
  Gpu::begin(cmd, 0);
  stage.pass.begin(cmd);
  pipeline.bind(cmd, set);
  stage.paint(cmd, "Slots", pipeline, {columns(0)});
  vkCmdEndRenderPass(cmd);
  Gpu::end(cmd);

  const std::array blues = {blue(100), blue(150)};
  const Buffer dead = blue(200);
  write_slot(0, dead);
  destroy(stage, dead);
  write_bytes(0, std::array{floats({50, 0, 0}), Vec4{}});
  stage.play([&](uint32_t f) {
    write_bytes(20, floats({f})[0]);
    for (const Buffer& buffer : blues) {
      write_slot(1, buffer);
      stage.submit({cmd});
      stage.wait();
    }
  });
  stage.expect_columns({{50, stage.last, 150}});
}

}  // namespace traps
