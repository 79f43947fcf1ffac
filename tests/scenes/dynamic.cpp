// Dynamic rendering, synchronization2 and the less usual ways to feed a draw. "Target" is cleared to 5, 5, 5+f, and
// draw number n fills the column of 8 pixels from x = 8n. Slot k of the buffer "Slots" is grey, 20k+f.
//
//   n  marker            colour                   how
//   0  Split/Pieces      60+f, 70, 80             push constants in pieces, out of order
//   1  Split/One piece   60+f, 170, 80            only the area and green pushed again; f%8+1 pixels high
//      -- the rendering is suspended, and resumed in the next command buffer --
//   2  Split/Pushed      slot 7                   binding 0 alone of a push-descriptor layout
//   3  Split/Spilled     slots 0, 1, 2            one write that spills into the next binding; bound as set 1
//   4  Split/Template    slots 3+f%2, 5, 6        a template with an offset and a stride, which also spills
//   5  Split/Copied      slots 0, 1, 3+f%2        a copy of Spilled, then each frame one descriptor of Template
//   6  Inherited         90, f, 0                 a secondary command buffer inside a rendering
//   7  Contained         0, f, 90                 a secondary that begins and ends its own rendering
//
// An occlusion query around draws 0 and 1 counts 512 + 8(f%8+1) samples. "Last count" receives the previous frame's
// result at the start of the frame, and "This count" this frame's at its end.
#include <cstddef>

#include "scene.h"

#include "channels_frag.spv.h"
#include "palette_frag.spv.h"

namespace scenes {
namespace {

constexpr VkDescriptorType uniform_type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
constexpr VkDeviceSize slot_stride = 256;  // the largest alignment that a device may ask for
constexpr uint32_t slot_count = 8;
constexpr VkImageLayout drawable = VK_IMAGE_LAYOUT_ATTACHMENT_OPTIMAL;

struct TemplateData {
  struct Entry {
    VkDescriptorBufferInfo info{};
    uint64_t padding = ~0ULL;
  };
  uint64_t header = ~0ULL;
  std::array<Entry, 3> entries;
};

Area column(uint32_t n) {
  return {.x = 8 * n, .width = 8};
}

uint32_t samples_counted(uint32_t f) {
  return 512 + 8 * (f % 8 + 1);
}

class Dynamic {
 public:
  Dynamic() {
    if (!gpu_.has(VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME)) die("this scene needs VK_KHR_push_descriptor");
    push_descriptors_ = gpu_.function<PFN_vkCmdPushDescriptorSetKHR>("vkCmdPushDescriptorSetKHR");
    make_sets();
    make_pipelines();
    queries_ = gpu_.create(
        vkCreateQueryPool, vkDestroyQueryPool,
        {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_OCCLUSION, .queryCount = 2});
    // Frame 0 waits for the query of a frame that never was.
    gpu_.run([&](VkCommandBuffer cmd) {
      vkCmdResetQueryPool(cmd, queries_, 1, 1);
      vkCmdBeginQuery(cmd, queries_, 1, 0);
      vkCmdEndQuery(cmd, queries_, 1);
    });
  }

  void frame(uint32_t f) {
    window_.acquire();
    update_descriptors(f);
    record_secondaries(f);
    record_first(f);
    record_second(f);
    const std::vector<VkCommandBufferSubmitInfo> commands = {
        {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = first_},
        {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = second_}};
    const VkSubmitInfo2 submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                               .commandBufferInfoCount = count(commands),
                               .pCommandBufferInfos = commands.data()};
    check(vkQueueSubmit2(gpu_.queue, 1, &submit, gpu_.fence()));
    window_.show(target_);
  }

  void expect_frame(uint32_t f) {
    const uint32_t varying = 20 * (3 + f % 2) + f;
    expect_pixels(gpu_, target_, showable,
                  {{0, 0, {60 + f, 70, 80}},
                   {8, 0, {60 + f, 170, 80}},
                   {8, 8, {5, 5, 5 + f}},
                   {16, 0, {140 + f, 140 + f, 140 + f}},
                   {24, 0, {f, 20 + f, 40 + f}},
                   {32, 0, {varying, 100 + f, 120 + f}},
                   {40, 0, {f, 20 + f, varying}},
                   {48, 0, {90, f, 0}},
                   {56, 0, {0, f, 90}}});
    expect("the last frame's count", read_buffer(gpu_, last_count_).front(), f == 0 ? 0 : samples_counted(f - 1));
    expect("this frame's count", read_buffer(gpu_, this_count_).front(), samples_counted(f));
  }

 private:
  [[nodiscard]] VkDescriptorBufferInfo slot(uint32_t k) const { return {slots_.handle, k * slot_stride, slot_stride}; }

  void copy_descriptors(const Set& from, const Set& to, uint32_t to_binding, uint32_t how_many) const {
    const VkCopyDescriptorSet copy{.sType = VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET,
                                   .srcSet = from.handle,
                                   .dstSet = to.handle,
                                   .dstBinding = to_binding,
                                   .descriptorCount = how_many};
    vkUpdateDescriptorSets(gpu_.device, 0, nullptr, 1, &copy);
  }

  void make_sets() {
    const std::vector<VkDescriptorSetLayoutBinding> bindings = {{0, uniform_type, 2, VK_SHADER_STAGE_FRAGMENT_BIT},
                                                                {1, uniform_type, 1, VK_SHADER_STAGE_FRAGMENT_BIT}};
    spilled_ = allocate_set(gpu_, "Spilled set", bindings);
    templated_ = allocate_set(gpu_, "Template set", bindings);
    copied_ = allocate_set(gpu_, "Copied set", bindings);

    const std::array infos = {slot(0), slot(1), slot(2)};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = spilled_.handle,
                                     .descriptorCount = count(infos),
                                     .descriptorType = uniform_type,
                                     .pBufferInfo = infos.data()};
    vkUpdateDescriptorSets(gpu_.device, 1, &write, 0, nullptr);
    copy_descriptors(spilled_, copied_, 0, 3);

    const VkDescriptorUpdateTemplateEntry entry{.descriptorCount = 3,
                                                .descriptorType = uniform_type,
                                                .offset = offsetof(TemplateData, entries),
                                                .stride = sizeof(TemplateData::Entry)};
    template_ = gpu_.create(vkCreateDescriptorUpdateTemplate, vkDestroyDescriptorUpdateTemplate,
                            {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
                             .descriptorUpdateEntryCount = 1,
                             .pDescriptorUpdateEntries = &entry,
                             .templateType = VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_DESCRIPTOR_SET,
                             .descriptorSetLayout = templated_.layout});
  }

  void make_pipelines() {
    VkDescriptorSetLayout pushed = make_set_layout(
        gpu_, {{0, uniform_type, 1, VK_SHADER_STAGE_FRAGMENT_BIT}, {1, uniform_type, 1, VK_SHADER_STAGE_FRAGMENT_BIT}},
        VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR);
    layout_ = make_layout(gpu_, {pushed, spilled_.layout});
    const auto with = [&](const char* name, VkShaderModule fragment) {
      return rect_pipeline(
          gpu_, {.name = name, .layout = layout_, .fragment = fragment, .rendering_format = target_.desc.format});
    };
    flat_ = with("Flat", nullptr);
    palette_ = with("Palette", make_shader(gpu_, "palette.frag", palette_frag));
    channels_ = with("Channels", make_shader(gpu_, "channels.frag", channels_frag));
  }

  void update_descriptors(uint32_t f) const {
    for (uint32_t k = 0; k < slot_count; ++k)
      slots_.as<Vec4>()[k * slot_stride / sizeof(Vec4)] = floats({20 * k + f, 20 * k + f, 20 * k + f});
    const TemplateData data{.entries = {{{slot(3 + f % 2)}, {slot(5)}, {slot(6)}}}};
    vkUpdateDescriptorSetWithTemplate(gpu_.device, templated_.handle, template_, &data);
    copy_descriptors(templated_, copied_, 1, 1);
  }

  void change_layout(VkCommandBuffer cmd, VkImageLayout from, VkImageLayout to) const {
    constexpr VkPipelineStageFlags2 stages =
        VK_PIPELINE_STAGE_2_COLOR_ATTACHMENT_OUTPUT_BIT | VK_PIPELINE_STAGE_2_BLIT_BIT;
    const VkImageMemoryBarrier2 change{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER_2,
                                       .srcStageMask = stages,
                                       .srcAccessMask = VK_ACCESS_2_COLOR_ATTACHMENT_WRITE_BIT,
                                       .dstStageMask = stages,
                                       .dstAccessMask = VK_ACCESS_2_MEMORY_READ_BIT | VK_ACCESS_2_MEMORY_WRITE_BIT,
                                       .oldLayout = from,
                                       .newLayout = to,
                                       .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                       .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                       .image = target_.handle,
                                       .subresourceRange = target_.whole()};
    const VkDependencyInfo info{
        .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO, .imageMemoryBarrierCount = 1, .pImageMemoryBarriers = &change};
    vkCmdPipelineBarrier2(cmd, &info);
  }

  void begin_rendering(VkCommandBuffer cmd, VkRenderingFlags flags, VkAttachmentLoadOp load,
                       Rgba clear_color = {}) const {
    const VkRenderingAttachmentInfo color{.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                          .imageView = target_.view,
                                          .imageLayout = drawable,
                                          .loadOp = load,
                                          .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
                                          .clearValue = clear_to(clear_color)};
    const VkRenderingInfo info{.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                               .flags = flags,
                               .renderArea = {.extent = size},
                               .layerCount = 1,
                               .colorAttachmentCount = 1,
                               .pColorAttachments = &color};
    vkCmdBeginRendering(cmd, &info);
  }

  void copy_count(VkCommandBuffer cmd, uint32_t query, const Buffer& to) const {
    vkCmdCopyQueryPoolResults(cmd, queries_, query, 1, to.handle, 0, to.size, VK_QUERY_RESULT_WAIT_BIT);
  }

  void record_secondaries(uint32_t f) const {
    const auto fill = [&](VkCommandBuffer cmd, uint32_t n, Rgba color) {
      set_viewport(cmd, size);
      flat_.bind(cmd);
      draw(cmd, flat_, {.area = column(n), .color = floats(color)});
    };
    const VkCommandBufferInheritanceRenderingInfo rendering{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO,
        .colorAttachmentCount = 1,
        .pColorAttachmentFormats = &target_.desc.format,
        .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    const VkCommandBufferInheritanceInfo inside{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO,
                                                .pNext = &rendering};
    Gpu::begin(inherited_, VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT, &inside);
    fill(inherited_, 6, {90, f, 0});
    Gpu::end(inherited_);

    const VkCommandBufferInheritanceInfo outside{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    Gpu::begin(contained_, 0, &outside);
    gpu_.marked(contained_, "Contained", [&] {
      begin_rendering(contained_, 0, VK_ATTACHMENT_LOAD_OP_LOAD);
      fill(contained_, 7, {0, f, 90});
      vkCmdEndRendering(contained_);
    });
    Gpu::end(contained_);
  }

  void record_first(uint32_t f) const {
    VkCommandBuffer cmd = first_;
    Gpu::begin(cmd);
    copy_count(cmd, (f + 1) % 2, last_count_);
    vkCmdResetQueryPool(cmd, queries_, f % 2, 1);
    change_layout(cmd, VK_IMAGE_LAYOUT_UNDEFINED, drawable);
    gpu_.begin_marker(cmd, "Split");
    begin_rendering(cmd, VK_RENDERING_SUSPENDING_BIT, VK_ATTACHMENT_LOAD_OP_CLEAR, {5, 5, 5 + f});
    set_viewport(cmd, size);
    flat_.bind(cmd);
    vkCmdBeginQuery(cmd, queries_, f % 2, VK_QUERY_CONTROL_PRECISE_BIT);
    gpu_.marked(cmd, "Pieces", [&] {
      push(cmd, layout_, floats({60 + f, 70, 80}), offsetof(Rect, color));
      push(cmd, layout_, 0U, offsetof(Rect, slot));
      push(cmd, layout_, column(0), offsetof(Rect, area));
      push(cmd, layout_, 0.0F, offsetof(Rect, depth));
      vkCmdDraw(cmd, rect_vertices, 1, 0, 0);
    });
    gpu_.marked(cmd, "One piece", [&] {
      push(cmd, layout_, Area{8, 0, 8, f % 8 + 1}, offsetof(Rect, area));
      push(cmd, layout_, 170.0F / 255, offsetof(Rect, color) + sizeof(float));
      vkCmdDraw(cmd, rect_vertices, 1, 0, 0);
    });
    vkCmdEndQuery(cmd, queries_, f % 2);
    vkCmdEndRendering(cmd);
    Gpu::end(cmd);
  }

  void record_second(uint32_t f) const {
    VkCommandBuffer cmd = second_;
    Gpu::begin(cmd);
    // A resumed rendering repeats the load operation's name, but does not clear again.
    begin_rendering(cmd, VK_RENDERING_RESUMING_BIT, VK_ATTACHMENT_LOAD_OP_CLEAR, {5, 5, 5 + f});
    set_viewport(cmd, size);
    gpu_.marked(cmd, "Pushed", [&] {
      const VkDescriptorBufferInfo info = slot(7);
      const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                       .descriptorCount = 1,
                                       .descriptorType = uniform_type,
                                       .pBufferInfo = &info};
      palette_.bind(cmd);
      push_descriptors_(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, layout_, 0, 1, &write);
      draw(cmd, palette_, {.area = column(2)});
    });
    const auto from_set = [&](const char* name, uint32_t n, const Set& set) {
      gpu_.marked(cmd, name, [&] {
        channels_.bind(cmd, set, 1);
        draw(cmd, channels_, {.area = column(n)});
      });
    };
    from_set("Spilled", 3, spilled_);
    from_set("Template", 4, templated_);
    from_set("Copied", 5, copied_);
    vkCmdEndRendering(cmd);
    gpu_.end_marker(cmd);

    change_layout(cmd, drawable, drawable);
    gpu_.marked(cmd, "Inherited", [&] {
      begin_rendering(cmd, VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT, VK_ATTACHMENT_LOAD_OP_LOAD);
      vkCmdExecuteCommands(cmd, 1, &inherited_);
      vkCmdEndRendering(cmd);
    });
    change_layout(cmd, drawable, drawable);
    vkCmdExecuteCommands(cmd, 1, &contained_);
    change_layout(cmd, drawable, showable);
    copy_count(cmd, f % 2, this_count_);
    barrier(cmd);
    Gpu::end(cmd);
  }

  static constexpr VkBufferUsageFlags transfer = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  Gpu gpu_{{.program = "dynamic", .present = true, .optional_extensions = {VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME}}};
  Window window_{gpu_, size};
  Image target_ = make_target(gpu_, "Target");
  Buffer slots_ =
      make_buffer(gpu_, "Slots", (slot_count * slot_stride), VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, Memory::mapped);
  Buffer last_count_ = make_buffer(gpu_, "Last count", sizeof(uint32_t), transfer);
  Buffer this_count_ = make_buffer(gpu_, "This count", sizeof(uint32_t), transfer);
  VkCommandBuffer first_ = gpu_.command_buffer("First half");
  VkCommandBuffer second_ = gpu_.command_buffer("Second half");
  VkCommandBuffer inherited_ = gpu_.command_buffer("Inherited", VK_COMMAND_BUFFER_LEVEL_SECONDARY);
  VkCommandBuffer contained_ = gpu_.command_buffer("Contained", VK_COMMAND_BUFFER_LEVEL_SECONDARY);
  PFN_vkCmdPushDescriptorSetKHR push_descriptors_{};
  VkQueryPool queries_{};
  VkDescriptorUpdateTemplate template_{};
  Set spilled_, templated_, copied_;
  VkPipelineLayout layout_{};
  Pipeline flat_, palette_, channels_;
};

}  // namespace

void dynamic(const Options& options) {
  Dynamic scene;
  for (uint32_t f = 0; f < options.frames; ++f) scene.frame(f);
  scene.expect_frame(options.frames - 1);
}

}  // namespace scenes
