// What the scenes share. Each frame clears "Target" to black, does the scene's work and presents Target. Column n is
// the 8 pixels from x = 8n. The buffer "Result" starts as 16 zero words. Colours are bytes, and `f` is the frame
// number.
#pragma once

#include <functional>
#include <optional>

#include "scene.h"
#include "traps.h"

namespace traps {

using namespace scenes;

using Record = std::function<void(VkCommandBuffer)>;

constexpr VkBufferUsageFlags buffer_transfers = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr VkImageUsageFlags image_transfers = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
constexpr VkImageLayout writable = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
constexpr VkImageSubresourceLayers first_layer{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
constexpr VkDeviceSize word_bytes = sizeof(uint32_t);

constexpr Area columns(uint32_t first, uint32_t number = 1) {
  return {.x = 8 * first, .width = 8 * number};
}

constexpr VkDeviceSize round_up(VkDeviceSize value, VkDeviceSize step) {
  return (value + step - 1) / step * step;
}

struct Queue {
  VkQueue handle{};
  uint32_t family = 0;
};

std::vector<VkQueueFamilyProperties> queue_families(VkPhysicalDevice physical);

class Stage : public Gpu {
 public:
  explicit Stage(uint32_t frames, const std::vector<const char*>& optional_extensions = {});

  void play(const std::function<void(uint32_t f)>& frame);

  // Each is one submit, between barriers, and waits for it. render() is inside `pass`.
  void step(const Record& record);
  void render(const Record& record);

  // Binds the pipeline and draws, under a marker.
  void paint(VkCommandBuffer cmd, const std::string& marker, const Pipeline& pipeline, const Rect& rect) const;
  // Copies one word, or the first texel, into Result.
  void report(VkCommandBuffer cmd, uint32_t word, VkBuffer from, VkDeviceSize offset = 0) const;
  void report(VkCommandBuffer cmd, uint32_t word, const Image& from, VkImageLayout layout,
              const VkImageSubresourceLayers& at = first_layer) const;
  void copy_to_target(VkCommandBuffer cmd, const Image& from, VkImageLayout layout) const;

  void expect_columns(const std::vector<Rgba>& colors);
  void expect_result(const std::vector<uint32_t>& words);

  // A rect_pipeline() for `pass`, unless the description names another.
  Pipeline pipeline(PipelineDesc desc = {});
  VkCommandPool make_pool(uint32_t family,
                          VkCommandPoolCreateFlags flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT);
  [[nodiscard]] VkCommandBuffer commands_from(VkCommandPool pool) const;
  VkSemaphore make_timeline();
  VkQueryPool make_queries(VkQueryType type, uint32_t number, VkQueryPipelineStatisticFlags statistics = 0);

  [[nodiscard]] std::optional<uint32_t> memory_type(uint32_t allowed, VkMemoryPropertyFlags wanted,
                                                    VkMemoryPropertyFlags unwanted = 0) const;
  VkDeviceMemory allocate_type(VkDeviceSize bytes, std::optional<uint32_t> type);
  // These have no memory yet.
  VkBuffer bare_buffer(const std::string& name, VkDeviceSize bytes, VkBufferUsageFlags usage);
  Image bare_image(const ImageDesc& desc);
  [[nodiscard]] VkMemoryRequirements needs_of(VkBuffer buffer) const;
  [[nodiscard]] VkMemoryRequirements needs_of(const Image& image) const;

  uint32_t last;  // frame
  VkPhysicalDeviceLimits limits{};
  Queue main;
  Queue other;  // of another family if there is one, else a second queue, else `main`
  Window window;
  Image target;
  Buffer result;
  Pass pass;  // keeps Target, which is `showable` outside it
};

VkImageCreateInfo image_info(const ImageDesc& desc);
void fill(VkCommandBuffer cmd, const Image& image, VkImageLayout layout, const VkImageSubresourceRange& range,
          Rgba color);

struct Handover {
  VkImageLayout from{};
  VkImageLayout to{};
  uint32_t from_family = VK_QUEUE_FAMILY_IGNORED;
  uint32_t to_family = VK_QUEUE_FAMILY_IGNORED;
};
void hand_over(VkCommandBuffer cmd, const Image& image, const VkImageSubresourceRange& range, const Handover& change);

// palette.frag, reading four colours from a uniform buffer.
struct Palette {
  explicit Palette(Stage& stage, bool additive = false);
  void point(VkDescriptorSet at, VkBuffer buffer) const;

  VkDevice device;
  Set set;
  Pipeline pipeline;
};
Buffer make_colors(Gpu& gpu, const std::string& name);

// The whole state of a pipeline like Stage::pipeline(), for the scenes that change more than PipelineDesc can.
struct RawPipeline {
  RawPipeline(Stage& stage, const PipelineDesc& desc);
  RawPipeline(const RawPipeline&) = delete;
  RawPipeline& operator=(const RawPipeline&) = delete;
  Pipeline create(Gpu& gpu) const;

  std::array<VkPipelineShaderStageCreateInfo, 2> stages{};
  VkPipelineVertexInputStateCreateInfo vertices{.sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
  VkPipelineInputAssemblyStateCreateInfo assembly{.sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                                                  .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  VkPipelineViewportStateCreateInfo viewport{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1, .scissorCount = 1};
  VkPipelineRasterizationStateCreateInfo raster{.sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
                                                .lineWidth = 1};
  VkPipelineMultisampleStateCreateInfo multisample{.sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                   .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  VkPipelineDepthStencilStateCreateInfo depth{.sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO};
  std::array<VkPipelineColorBlendAttachmentState, 2> colors{};
  VkPipelineColorBlendStateCreateInfo blend{.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                            .attachmentCount = 1,
                                            .pAttachments = colors.data()};
  std::array<VkDynamicState, 2> states{VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
  VkPipelineDynamicStateCreateInfo dynamic{.sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
                                           .dynamicStateCount = 2,
                                           .pDynamicStates = states.data()};
  VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                    .stageCount = 2,
                                    .pStages = stages.data(),
                                    .pVertexInputState = &vertices,
                                    .pInputAssemblyState = &assembly,
                                    .pViewportState = &viewport,
                                    .pRasterizationState = &raster,
                                    .pMultisampleState = &multisample,
                                    .pDepthStencilState = &depth,
                                    .pColorBlendState = &blend,
                                    .pDynamicState = &dynamic};
};

// Joins each subpass to the next, and the first and last to the outside.
VkRenderPass make_subpasses(Gpu& gpu, const std::vector<VkAttachmentDescription>& attachments,
                            const std::vector<VkSubpassDescription>& subpasses);

}  // namespace traps
