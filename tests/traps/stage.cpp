#include "stage.h"

#include "flat_frag.spv.h"
#include "palette_frag.spv.h"
#include "rect_vert.spv.h"

namespace traps {

std::vector<VkQueueFamilyProperties> queue_families(VkPhysicalDevice physical) {
  uint32_t number = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &number, nullptr);
  std::vector<VkQueueFamilyProperties> all(number);
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &number, all.data());
  return all;
}

Stage::Stage(uint32_t frames, const std::vector<const char*>& optional_extensions)
    : Gpu({.program = "traps", .present = true, .optional_extensions = optional_extensions}),
      last(frames - 1),
      window(*this, size),
      target(make_target(*this, "Target")),
      result(make_buffer(*this, "Result", 16 * word_bytes, buffer_transfers | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)),
      pass(make_pass(*this, "Target pass", {kept(target, showable)})) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(physical, &properties);
  limits = properties.limits;

  constexpr VkQueueFlags copies = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;
  const std::vector<VkQueueFamilyProperties> all = queue_families(physical);
  for (uint32_t family = 0; family < all.size(); ++family) {
    Queue first{.family = family};
    vkGetDeviceQueue(device, family, 0, &first.handle);
    if (all[family].queueFlags & copies) (first.handle == queue ? main : other) = first;
  }
  if (!other.handle) {
    other = main;
    if (all[main.family].queueCount > 1) vkGetDeviceQueue(device, main.family, 1, &other.handle);
  }
  step([&](VkCommandBuffer cmd) { vkCmdFillBuffer(cmd, result.handle, 0, VK_WHOLE_SIZE, 0); });
}

void Stage::play(const std::function<void(uint32_t)>& frame) {
  for (uint32_t f = 0; f <= last; ++f) {
    window.acquire();
    step([&](VkCommandBuffer cmd) { clear(cmd, target, {}, showable); });
    frame(f);
    window.show(target);
  }
  wait();
}

void Stage::step(const Record& record) {
  run([&](VkCommandBuffer cmd) {
    barrier(cmd);
    record(cmd);
    barrier(cmd);
  });
}

void Stage::render(const Record& record) {
  step([&](VkCommandBuffer cmd) {
    pass.begin(cmd);
    record(cmd);
    vkCmdEndRenderPass(cmd);
  });
}

void Stage::paint(VkCommandBuffer cmd, const std::string& marker, const Pipeline& pipeline, const Rect& rect) const {
  marked(cmd, marker, [&] {
    pipeline.bind(cmd);
    draw(cmd, pipeline, rect);
  });
}

void Stage::report(VkCommandBuffer cmd, uint32_t word, VkBuffer from, VkDeviceSize offset) const {
  const VkBufferCopy region{offset, word * word_bytes, word_bytes};
  barrier(cmd);
  vkCmdCopyBuffer(cmd, from, result.handle, 1, &region);
  barrier(cmd);
}

void Stage::report(VkCommandBuffer cmd, uint32_t word, const Image& from, VkImageLayout layout,
                   const VkImageSubresourceLayers& at) const {
  const VkBufferImageCopy region{.bufferOffset = word * word_bytes, .imageSubresource = at, .imageExtent = {1, 1, 1}};
  vkCmdCopyImageToBuffer(cmd, from.handle, layout, result.handle, 1, &region);
  barrier(cmd);
}

void Stage::copy_to_target(VkCommandBuffer cmd, const Image& from, VkImageLayout layout) const {
  const VkImageCopy region{.srcSubresource = first_layer, .dstSubresource = first_layer, .extent = from.desc.extent};
  transition(cmd, target, showable, writable);
  vkCmdCopyImage(cmd, from.handle, layout, target.handle, writable, 1, &region);
  transition(cmd, target, writable, showable);
}

void Stage::expect_columns(const std::vector<Rgba>& colors) {
  std::vector<Pixel> pixels;
  for (const Rgba& color : colors) pixels.push_back({8 * count(pixels) + 4, 0, color});
  expect_pixels(*this, target, showable, pixels);
}

void Stage::expect_result(const std::vector<uint32_t>& words) {
  const std::vector<uint32_t> actual = read_buffer(*this, result);
  for (size_t i = 0; i < words.size(); ++i) expect("word " + std::to_string(i) + " of Result", actual[i], words[i]);
}

Pipeline Stage::pipeline(PipelineDesc desc) {
  if (!desc.render_pass) desc.render_pass = pass.render_pass;
  return rect_pipeline(*this, desc);
}

VkCommandPool Stage::make_pool(uint32_t family, VkCommandPoolCreateFlags flags) {
  return create(vkCreateCommandPool, vkDestroyCommandPool,
                {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .flags = flags, .queueFamilyIndex = family});
}

VkCommandBuffer Stage::commands_from(VkCommandPool pool) const {
  const VkCommandBufferAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
  VkCommandBuffer cmd{};
  check(vkAllocateCommandBuffers(device, &info, &cmd));
  return cmd;
}

VkSemaphore Stage::make_timeline() {
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  return create(vkCreateSemaphore, vkDestroySemaphore,
                {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type});
}

VkQueryPool Stage::make_queries(VkQueryType type, uint32_t number, VkQueryPipelineStatisticFlags statistics) {
  return create(vkCreateQueryPool, vkDestroyQueryPool,
                {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                 .queryType = type,
                 .queryCount = number,
                 .pipelineStatistics = statistics});
}

std::optional<uint32_t> Stage::memory_type(uint32_t allowed, VkMemoryPropertyFlags wanted,
                                           VkMemoryPropertyFlags unwanted) const {
  VkPhysicalDeviceMemoryProperties properties;
  vkGetPhysicalDeviceMemoryProperties(physical, &properties);
  for (uint32_t type = 0; type < properties.memoryTypeCount; ++type)
    if (allowed >> type & 1 && (properties.memoryTypes[type].propertyFlags & (wanted | unwanted)) == wanted)
      return type;
  return std::nullopt;
}

VkDeviceMemory Stage::allocate_type(VkDeviceSize bytes, std::optional<uint32_t> type) {
  if (!type) die("the device has no suitable memory type");
  return create(vkAllocateMemory, vkFreeMemory,
                {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = bytes, .memoryTypeIndex = *type});
}

VkBuffer Stage::bare_buffer(const std::string& name, VkDeviceSize bytes, VkBufferUsageFlags usage) {
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = usage};
  return named(create(vkCreateBuffer, vkDestroyBuffer, info), name);
}

Image Stage::bare_image(const ImageDesc& desc) {
  return {.desc = desc, .handle = named(create(vkCreateImage, vkDestroyImage, image_info(desc)), desc.name)};
}

VkMemoryRequirements Stage::needs_of(VkBuffer buffer) const {
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer, &needs);
  return needs;
}

VkMemoryRequirements Stage::needs_of(const Image& image) const {
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(device, image.handle, &needs);
  return needs;
}

VkImageCreateInfo image_info(const ImageDesc& desc) {
  return {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
          .imageType = VK_IMAGE_TYPE_2D,
          .format = desc.format,
          .extent = desc.extent,
          .mipLevels = desc.mips,
          .arrayLayers = desc.layers,
          .samples = desc.samples,
          .tiling = desc.memory == Memory::mapped ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL,
          .usage = desc.usage};
}

void fill(VkCommandBuffer cmd, const Image& image, VkImageLayout layout, const VkImageSubresourceRange& range,
          Rgba color) {
  const VkClearColorValue value = clear_to(color).color;
  vkCmdClearColorImage(cmd, image.handle, layout, &value, 1, &range);
}

void hand_over(VkCommandBuffer cmd, const Image& image, const VkImageSubresourceRange& range, const Handover& change) {
  const VkImageMemoryBarrier one{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                 .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                 .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                 .oldLayout = change.from,
                                 .newLayout = change.to,
                                 .srcQueueFamilyIndex = change.from_family,
                                 .dstQueueFamilyIndex = change.to_family,
                                 .image = image.handle,
                                 .subresourceRange = range};
  constexpr VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  vkCmdPipelineBarrier(cmd, all, all, 0, 0, nullptr, 0, nullptr, 1, &one);
}

Palette::Palette(Stage& stage, bool additive)
    : device(stage.device),
      set(allocate_set(stage, "Palette set", {{0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1, VK_SHADER_STAGE_ALL}})),
      pipeline(stage.pipeline({.layout = make_layout(stage, {set.layout}),
                               .fragment = make_shader(stage, "palette.frag", palette_frag),
                               .additive = additive})) {}

void Palette::point(VkDescriptorSet at, VkBuffer buffer) const {
  const VkDescriptorBufferInfo whole{buffer, 0, VK_WHOLE_SIZE};
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = at,
                                   .descriptorCount = 1,
                                   .descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                                   .pBufferInfo = &whole};
  vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
}

Buffer make_colors(Gpu& gpu, const std::string& name) {
  return make_buffer(gpu, name, 4 * sizeof(Vec4), VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, Memory::mapped);
}

RawPipeline::RawPipeline(Stage& stage, const PipelineDesc& desc) {
  stages.fill({.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .pName = "main"});
  stages[0].stage = VK_SHADER_STAGE_VERTEX_BIT;
  stages[0].module = desc.vertex ? desc.vertex : make_shader(stage, "rect.vert", rect_vert);
  stages[1].stage = VK_SHADER_STAGE_FRAGMENT_BIT;
  stages[1].module = desc.fragment ? desc.fragment : make_shader(stage, "flat.frag", flat_frag);
  colors.fill({.blendEnable = desc.additive,
               .srcColorBlendFactor = VK_BLEND_FACTOR_ONE,
               .dstColorBlendFactor = VK_BLEND_FACTOR_ONE,
               .srcAlphaBlendFactor = VK_BLEND_FACTOR_ONE,
               .colorWriteMask = 0xf});
  info.layout = desc.layout ? desc.layout : make_layout(stage);
  info.renderPass = desc.render_pass ? desc.render_pass : stage.pass.render_pass;
}

Pipeline RawPipeline::create(Gpu& gpu) const {
  VkPipeline pipeline{};
  check(vkCreateGraphicsPipelines(gpu.device, nullptr, 1, &info, nullptr, &pipeline));
  return {gpu.own(pipeline, vkDestroyPipeline), info.layout, VK_PIPELINE_BIND_POINT_GRAPHICS};
}

VkRenderPass make_subpasses(Gpu& gpu, const std::vector<VkAttachmentDescription>& attachments,
                            const std::vector<VkSubpassDescription>& subpasses) {
  std::vector dependencies = {external_dependency(VK_SUBPASS_EXTERNAL, 0),
                              external_dependency(count(subpasses) - 1, VK_SUBPASS_EXTERNAL)};
  for (uint32_t next = 1; next < subpasses.size(); ++next) dependencies.push_back(external_dependency(next - 1, next));
  return gpu.create(vkCreateRenderPass, vkDestroyRenderPass,
                    {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                     .attachmentCount = count(attachments),
                     .pAttachments = attachments.data(),
                     .subpassCount = count(subpasses),
                     .pSubpasses = subpasses.data(),
                     .dependencyCount = count(dependencies),
                     .pDependencies = dependencies.data()});
}

}  // namespace traps
