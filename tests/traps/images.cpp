// The layouts, owners and usage of images.
#include <algorithm>
#include <bit>

#include "stage.h"

namespace traps {
namespace {

constexpr VkImageLayout readable = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;

}  // namespace

// Between frames each part of "Tiles" (part k is mip k%2 of layer k/2) and each aspect of "Aspects" rests in a layout
// of its own. A frame reads what the last one wrote: Result is k + 256f for the four parts, then stencil f, then depth
// f/256 as a float. It then writes k, f+1, 0, 0 and so on, part 3 by a render pass that also sets its layout.
// The writing is recorded before the reading, and a last recording changes every layout but is never submitted.
void layouts(uint32_t frames) {
  Stage stage(frames);
  const Image tiles =
      make_image(stage, {.name = "Tiles",
                         .extent = {16, 16, 1},
                         .usage = image_transfers | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT,
                         .view_type = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
                         .mips = 2,
                         .layers = 2});
  const Image both = make_image(stage, {.name = "Aspects",
                                        .format = VK_FORMAT_D32_SFLOAT_S8_UINT,
                                        .extent = {16, 16, 1},
                                        .usage = image_transfers | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT});
  struct Part {
    const Image* image;
    VkImageSubresourceRange range;
    VkImageLayout rest;
  };
  const std::vector<Part> parts = {
      {&tiles, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL},
      {&tiles, {VK_IMAGE_ASPECT_COLOR_BIT, 1, 1, 0, 1}, VK_IMAGE_LAYOUT_GENERAL},
      {&tiles, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 1, 1}, writable},
      {&tiles, {VK_IMAGE_ASPECT_COLOR_BIT, 1, 1, 1, 1}, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL},
      {&both, {VK_IMAGE_ASPECT_STENCIL_BIT, 0, 1, 0, 1}, VK_IMAGE_LAYOUT_STENCIL_ATTACHMENT_OPTIMAL},
      {&both, {VK_IMAGE_ASPECT_DEPTH_BIT, 0, 1, 0, 1}, VK_IMAGE_LAYOUT_DEPTH_READ_ONLY_OPTIMAL}};
  constexpr uint32_t rendered = 3;
  Image corner = tiles;
  corner.desc.extent = {8, 8, 1};
  corner.view = stage.create(vkCreateImageView, vkDestroyImageView,
                             {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                              .image = tiles.handle,
                              .viewType = VK_IMAGE_VIEW_TYPE_2D,
                              .format = tiles.desc.format,
                              .subresourceRange = parts[rendered].range});
  const Pass pass =
      make_pass(stage, "Corner pass", {{.image = &corner, .before = readable, .after = parts[rendered].rest}});

  const auto write = [&](VkCommandBuffer cmd, uint32_t value) {
    pass.begin(cmd, {clear_to({rendered, value, 0, 0})});
    vkCmdEndRenderPass(cmd);
    for (uint32_t k = 0; k < parts.size(); ++k) {
      if (k == rendered) continue;
      const auto& [image, range, rest] = parts[k];
      const VkClearDepthStencilValue depth{static_cast<float>(value) / 256, value};
      hand_over(cmd, *image, range, {readable, writable});
      if (image == &tiles) fill(cmd, tiles, writable, range, {k, value, 0, 0});
      if (image == &both) vkCmdClearDepthStencilImage(cmd, both.handle, writable, &depth, 1, &range);
      hand_over(cmd, *image, range, {writable, rest});
    }
  };
  stage.step([&](VkCommandBuffer cmd) {
    for (const Image* image : {&tiles, &both}) transition(cmd, *image, VK_IMAGE_LAYOUT_UNDEFINED, readable);
    write(cmd, 0);
  });

  VkCommandBuffer writing = stage.command_buffer("Write");
  VkCommandBuffer reading = stage.command_buffer("Read");
  VkCommandBuffer abandoned = stage.command_buffer("Abandoned");
  stage.play([&](uint32_t f) {
    Gpu::begin(writing);
    write(writing, f + 1);
    Gpu::end(writing);
    Gpu::begin(reading);
    for (uint32_t k = 0; k < parts.size(); ++k) {
      const auto& [image, range, rest] = parts[k];
      hand_over(reading, *image, range, {rest, readable});
      stage.report(reading, k, *image, readable, {range.aspectMask, range.baseMipLevel, range.baseArrayLayer, 1});
    }
    Gpu::end(reading);
    stage.submit({reading, writing});
    Gpu::begin(abandoned);
    for (const Image* image : {&tiles, &both}) transition(abandoned, *image, VK_IMAGE_LAYOUT_UNDEFINED, readable);
    Gpu::end(abandoned);
  });
  const uint32_t f = stage.last;
  stage.expect_result(
      {256 * f, 1 + 256 * f, 2 + 256 * f, 3 + 256 * f, f, std::bit_cast<uint32_t>(static_cast<float>(f) / 256)});
}

// The other queue alone owns "Ledger". At the end of frame f it copies Ledger, which is 101+f, into the image "Parcel",
// sets Ledger to 102+f, releases Parcel with a change of layout and signals a binary semaphore. The next frame waits
// for that and acquires Parcel on the main queue, so Result[0] is 100+f and every frame begins halfway through a
// transfer.
void families(uint32_t frames) {
  Stage stage(frames);
  const Buffer ledger = make_buffer(stage, "Ledger", word_bytes, buffer_transfers);
  const Image parcel = make_image(
      stage, {.name = "Parcel", .format = VK_FORMAT_R32_UINT, .extent = {1, 1, 1}, .usage = image_transfers});
  VkSemaphore sent =
      stage.create(vkCreateSemaphore, vkDestroySemaphore, {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO});
  VkCommandBuffer sending = stage.commands_from(stage.make_pool(stage.other.family));
  VkCommandBuffer receiving = stage.command_buffer("Receive");
  const Handover transfer{writable, readable, stage.other.family, stage.main.family};

  const auto send = [&](uint32_t number) {
    Gpu::begin(sending);
    if (number == 0) vkCmdFillBuffer(sending, ledger.handle, 0, word_bytes, 100);
    barrier(sending);
    transition(sending, parcel, VK_IMAGE_LAYOUT_UNDEFINED, writable);  // Discarding needs no transfer back.
    const VkBufferImageCopy region{.imageSubresource = first_layer, .imageExtent = parcel.desc.extent};
    vkCmdCopyBufferToImage(sending, ledger.handle, parcel.handle, writable, 1, &region);
    barrier(sending);
    vkCmdFillBuffer(sending, ledger.handle, 0, word_bytes, 101 + number);
    hand_over(sending, parcel, parcel.whole(), transfer);
    Gpu::end(sending);
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &sending,
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = &sent};
    check(vkQueueSubmit(stage.other.handle, 1, &info, stage.fence()));
  };
  send(0);
  stage.play([&](uint32_t f) {
    Gpu::begin(receiving);
    if (stage.other.family != stage.main.family) hand_over(receiving, parcel, parcel.whole(), transfer);
    stage.report(receiving, 0, parcel, readable);
    Gpu::end(receiving);
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    stage.submit({receiving}, {.waitSemaphoreCount = 1, .pWaitSemaphores = &sent, .pWaitDstStageMask = &stages});
    stage.wait();
    send(f + 1);
  });
  stage.expect_result({100 + stage.last});
}

// Each frame the main queue fills "Sent" with f+1, 0, 0, 0 and releases it with a change of layout. The other queue
// acquires it in the next frame, and copies it into "Resident", which never leaves that queue. So Result[0] = f-1 is
// what Resident held from the frame before, and Result[1] = f is what it holds now. Both are 0 in the first frame.
void owners(uint32_t frames) {
  Stage stage(frames);
  const Image sent = make_image(stage, {.name = "Sent", .extent = {1, 1, 1}, .usage = image_transfers});
  const Image resident = make_image(stage, {.name = "Resident", .extent = {1, 1, 1}, .usage = image_transfers});
  const Handover transfer{writable, readable, stage.main.family, stage.other.family};
  VkCommandBuffer other = stage.commands_from(stage.make_pool(stage.other.family));
  const auto send = [&](uint32_t value) {
    stage.step([&](VkCommandBuffer cmd) {
      transition(cmd, sent, VK_IMAGE_LAYOUT_UNDEFINED, writable);
      fill(cmd, sent, writable, sent.whole(), {value, 0, 0, 0});
      hand_over(cmd, sent, sent.whole(), transfer);
    });
  };
  send(0);
  stage.play([&](uint32_t f) {
    Gpu::begin(other);
    barrier(other);
    if (stage.other.family != stage.main.family) hand_over(other, sent, sent.whole(), transfer);
    if (f > 0) stage.report(other, 0, resident, readable);
    transition(other, resident, f > 0 ? readable : VK_IMAGE_LAYOUT_UNDEFINED, writable);
    const VkImageCopy region{first_layer, {}, first_layer, {}, sent.desc.extent};
    vkCmdCopyImage(other, sent.handle, readable, resident.handle, writable, 1, &region);
    transition(other, resident, writable, readable);
    stage.report(other, 1, resident, readable);
    Gpu::end(other);
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &other};
    check(vkQueueSubmit(stage.other.handle, 1, &info, stage.fence()));
    stage.wait();
    send(f + 1);
  });
  stage.expect_result({std::max(stage.last, 1U) - 1, stage.last});
}

// Between frames "Lent" belongs to the external queue family. Each frame takes it back, copies the f, 0, 0, 0 that it
// holds into Result[0], fills it with f+1, 0, 0, 0 and releases it again.
void foreign(uint32_t frames) {
  Stage stage(frames);
  constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
  const Image lent = make_target(stage, "Lent");
  const auto lend = [&](VkCommandBuffer cmd, uint32_t value) {
    fill(cmd, lent, general, lent.whole(), {value, 0, 0, 0});
    hand_over(cmd, lent, lent.whole(), {general, general, stage.main.family, VK_QUEUE_FAMILY_EXTERNAL});
  };
  stage.step([&](VkCommandBuffer cmd) {
    transition(cmd, lent, VK_IMAGE_LAYOUT_UNDEFINED, general);
    lend(cmd, 0);
  });
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      hand_over(cmd, lent, lent.whole(), {general, general, VK_QUEUE_FAMILY_EXTERNAL, stage.main.family});
      stage.report(cmd, 0, lent, general);
      lend(cmd, f + 1);
    });
  });
  stage.expect_result({stage.last});
}

// Four-sample "Transient color" and "Transient depth" are never stored, and get lazily allocated memory where there is
// any, of the size that the device named before they existed. Colour is cleared to 10, 20, f and resolved into Target.
// "Near" draws 200, f, 0 in column 0 at depth 0.25, and "Far" draws 0, f, 200 in columns 0 and 1 at depth 0.5.
void transient(uint32_t frames) {
  Stage stage(frames);
  constexpr VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_4_BIT;
  const auto make_transient = [&](const char* name, VkFormat format, VkImageUsageFlags usage) {
    const ImageDesc desc{.name = name,
                         .format = format,
                         .extent = {side, side, 1},
                         .usage = usage | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT,
                         .samples = samples};
    const VkImageCreateInfo info = image_info(desc);
    VkImageFormatProperties allowed;
    check(vkGetPhysicalDeviceImageFormatProperties(stage.physical, format, info.imageType, info.tiling, info.usage, 0,
                                                   &allowed));
    expect("the offer of four samples", allowed.sampleCounts & samples, samples);
    const VkDeviceImageMemoryRequirements question{.sType = VK_STRUCTURE_TYPE_DEVICE_IMAGE_MEMORY_REQUIREMENTS,
                                                   .pCreateInfo = &info};
    VkMemoryRequirements2 answer{.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    vkGetDeviceImageMemoryRequirements(stage.device, &question, &answer);
    const VkMemoryRequirements& promised = answer.memoryRequirements;

    Image image = stage.bare_image(desc);
    expect("the size of " + desc.name, stage.needs_of(image).size, promised.size);
    expect("the memory types of " + desc.name, stage.needs_of(image).memoryTypeBits, promised.memoryTypeBits);
    const auto lazy = stage.memory_type(promised.memoryTypeBits, VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT);
    image.memory = lazy ? stage.allocate_type(promised.size, lazy) : allocate(stage, promised, Memory::device);
    check(vkBindImageMemory(stage.device, image.handle, image.memory, 0));
    image.view = make_view(stage, image);
    return image;
  };
  const Image color = make_transient("Transient color", VK_FORMAT_R8G8B8A8_UNORM, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
  const Image depth =
      make_transient("Transient depth", VK_FORMAT_D16_UNORM, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT);
  const Pass pass = make_pass(
      stage, "Transient pass",
      {{.image = &color, .store = VK_ATTACHMENT_STORE_OP_DONT_CARE},
       {.image = &depth, .store = VK_ATTACHMENT_STORE_OP_DONT_CARE},
       {.image = &stage.target, .load = VK_ATTACHMENT_LOAD_OP_DONT_CARE, .after = showable, .resolve = true}});
  const Pipeline pipeline = stage.pipeline(
      {.render_pass = pass.render_pass, .samples = samples, .depth_test = VK_COMPARE_OP_LESS, .depth_write = true});
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      pass.begin(cmd, {clear_to({10, 20, f}), {.depthStencil = {1, 0}}});
      stage.paint(cmd, "Near", pipeline, {columns(0), floats({200, f, 0}), 0.25F});
      stage.paint(cmd, "Far", pipeline, {columns(0, 2), floats({0, f, 200}), 0.5F});
      vkCmdEndRenderPass(cmd);
    });
  });
  const uint32_t f = stage.last;
  stage.expect_columns({{200, f, 0}, {0, f, 200}, {10, 20, f}});
}

}  // namespace traps
