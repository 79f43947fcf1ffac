// Memory that resources share, and memory that the host maps.
#include <algorithm>
#include <cstring>

#include "stage.h"

namespace traps {
namespace {

constexpr VkMemoryPropertyFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags coherent = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

VkMappedMemoryRange mapped_range(VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize bytes) {
  return {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory, offset, bytes};
}

VkMemoryRequirements either(const VkMemoryRequirements& one, const VkMemoryRequirements& other) {
  return {.size = std::max(one.size, other.size), .memoryTypeBits = one.memoryTypeBits & other.memoryTypeBits};
}

// "Canvas" lies after the uniform buffer "Neighbour" in one mapped allocation, unless the device cannot map its kind
// of image. The host fills the allocation with 0x55 before Canvas is first cleared to black. Each frame it sets
// Neighbour to 2, f, 0, which "Add" adds to Canvas, so Canvas and its copy in Target become 2(f+1), f(f+1)/2, 0.
void render_into_mapping(uint32_t frames, Memory tiling) {
  Stage stage(frames);
  constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
  const Palette palette(stage, true);
  VkBuffer neighbour = stage.bare_buffer("Neighbour", 4 * sizeof(Vec4), VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT);
  const ImageDesc desc{.name = "Canvas",
                       .extent = {side, side, 1},
                       .usage = image_transfers | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                       .memory = tiling};
  VkImageFormatProperties allowed;
  if (vkGetPhysicalDeviceImageFormatProperties(stage.physical, desc.format, VK_IMAGE_TYPE_2D, image_info(desc).tiling,
                                               desc.usage, 0, &allowed) != VK_SUCCESS)
    die("the device cannot render into a linear image");
  Image canvas = stage.bare_image(desc);

  const VkMemoryRequirements first = stage.needs_of(neighbour);
  const VkMemoryRequirements second = stage.needs_of(canvas);
  const VkDeviceSize offset = round_up(first.size, std::max(second.alignment, stage.limits.bufferImageGranularity));
  const auto shared = stage.memory_type(first.memoryTypeBits & second.memoryTypeBits, visible | coherent);
  VkDeviceMemory memory = stage.allocate_type(
      offset + second.size, shared ? shared : stage.memory_type(first.memoryTypeBits, visible | coherent));
  check(vkBindBufferMemory(stage.device, neighbour, memory, 0));
  check(vkBindImageMemory(stage.device, canvas.handle, shared ? memory : allocate(stage, second, Memory::device),
                          shared ? offset : 0));
  canvas.view = make_view(stage, canvas);
  auto* bytes = static_cast<uint8_t*>(map(stage, memory));
  std::memset(bytes, 0x55, offset + second.size);
  palette.point(palette.set.handle, neighbour);
  const Pass pass = make_pass(stage, "Canvas pass", {kept(canvas, general)});
  stage.step([&](VkCommandBuffer cmd) { clear(cmd, canvas, {}, general); });

  stage.play([&](uint32_t f) {
    std::memcpy(bytes, floats({2, f, 0}).data(), sizeof(Vec4));
    stage.step([&](VkCommandBuffer cmd) {
      pass.begin(cmd);
      palette.pipeline.bind(cmd, palette.set);
      stage.paint(cmd, "Add", palette.pipeline, {});
      vkCmdEndRenderPass(cmd);
    });
    stage.step([&](VkCommandBuffer cmd) { stage.copy_to_target(cmd, canvas, general); });
  });
  const uint32_t f = stage.last;
  stage.expect_columns({{2 * (f + 1), f * (f + 1) / 2, 0}});
  if (shared && tiling == Memory::mapped) {
    const VkImageSubresource only{VK_IMAGE_ASPECT_COLOR_BIT};
    VkSubresourceLayout rows;
    vkGetImageSubresourceLayout(stage.device, canvas.handle, &only, &rows);
    expect("red in the mapping", bytes[offset + rows.offset + (side - 1) * rows.rowPitch], 2 * (f + 1));
  }
}

}  // namespace

void mapped_linear(uint32_t frames) {
  render_into_mapping(frames, Memory::mapped);
}

void mapped_tiled(uint32_t frames) {
  render_into_mapping(frames, Memory::device);
}

// The images "Older", "Live" and "Newer", made in that order and of three sizes, share their memory. Only Live holds
// anything between frames: f, 0, 0, 0 at the start of frame f, which goes to Result[0]. Older and then Newer take over,
// and give Result[1] = 100+f and Result[2] = 150+f, before Live takes over again.
// The buffer "Tail" is the second half of "Whole". Filling Tail with 501+f changes what Whole gives from Result[3] =
// 500+f to Result[4] = 501+f.
void aliases(uint32_t frames) {
  Stage stage(frames);
  const std::array images = {stage.bare_image({.name = "Older", .extent = {32, 32, 1}, .usage = image_transfers}),
                             stage.bare_image({.name = "Live", .extent = {48, 16, 1}, .usage = image_transfers}),
                             stage.bare_image({.name = "Newer", .extent = {64, 64, 1}, .usage = image_transfers})};
  const auto& [older, live, newer] = images;
  const VkMemoryRequirements all = either(either(stage.needs_of(older), stage.needs_of(live)), stage.needs_of(newer));
  VkDeviceMemory texels = allocate(stage, all, Memory::device);
  for (const Image& image : images) check(vkBindImageMemory(stage.device, image.handle, texels, 0));

  VkBuffer tail = stage.bare_buffer("Tail", 4096, buffer_transfers);  // an offset that suits other devices too
  const VkDeviceSize half = round_up(stage.needs_of(tail).size, stage.needs_of(tail).alignment);
  VkBuffer whole = stage.bare_buffer("Whole", 2 * half, buffer_transfers);
  VkDeviceMemory words = allocate(stage, stage.needs_of(whole), Memory::device);
  check(vkBindBufferMemory(stage.device, whole, words, 0));
  check(vkBindBufferMemory(stage.device, tail, words, half));

  const auto take_over = [&](VkCommandBuffer cmd, const Image& image, uint32_t value) {
    barrier(cmd);
    clear(cmd, image, {value, 0, 0, 0}, showable);
  };
  stage.step([&](VkCommandBuffer cmd) {
    take_over(cmd, live, 0);
    vkCmdFillBuffer(cmd, whole, 0, VK_WHOLE_SIZE, 500);
  });
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      stage.report(cmd, 0, live, showable);
      take_over(cmd, older, 100 + f);
      stage.report(cmd, 1, older, showable);
      take_over(cmd, newer, 150 + f);
      stage.report(cmd, 2, newer, showable);
      take_over(cmd, live, f + 1);
      stage.report(cmd, 3, whole, half);
      vkCmdFillBuffer(cmd, tail, 0, VK_WHOLE_SIZE, 501 + f);
      stage.report(cmd, 4, whole, half);
    });
  });
  const uint32_t f = stage.last;
  stage.expect_result({f, 100 + f, 150 + f, 500 + f, 501 + f});
}

// "Scratch image" and the buffer "Kept" share their memory, if the device has a type for both. Between frames only Kept
// holds anything: 700+f in every word, of which the first goes to Result[0]. The image takes over and gives
// Result[1] = 100+f, and then Kept does again.
void alias_buffer(uint32_t frames) {
  Stage stage(frames);
  VkBuffer buffer = stage.bare_buffer("Kept", 4096, buffer_transfers);
  const Image image = stage.bare_image({.name = "Scratch image", .extent = {32, 32, 1}, .usage = image_transfers});
  const VkMemoryRequirements both = either(stage.needs_of(buffer), stage.needs_of(image));
  const bool shared = stage.memory_type(both.memoryTypeBits, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT).has_value();
  VkDeviceMemory memory = allocate(stage, shared ? both : stage.needs_of(buffer), Memory::device);
  check(vkBindBufferMemory(stage.device, buffer, memory, 0));
  if (!shared) memory = allocate(stage, stage.needs_of(image), Memory::device);
  check(vkBindImageMemory(stage.device, image.handle, memory, 0));
  stage.step([&](VkCommandBuffer cmd) { vkCmdFillBuffer(cmd, buffer, 0, VK_WHOLE_SIZE, 700); });
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      stage.report(cmd, 0, buffer);
      clear(cmd, image, {100 + f, 0, 0, 0}, showable);
      stage.report(cmd, 1, image, showable);
      vkCmdFillBuffer(cmd, buffer, 0, VK_WHOLE_SIZE, 701 + f);
    });
  });
  stage.expect_result({700 + stage.last, 100 + stage.last});
}

// The linear "Texels" and the buffer "Bytes" are two views of the same mappable memory, which is never mapped. Filling
// Bytes with 200+f gives Result[0] through Texels, and clearing Texels to 50+f, 0, 0, 0 gives Result[1] through Bytes.
void alias_linear(uint32_t frames) {
  Stage stage(frames);
  constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
  const Image image =
      stage.bare_image({.name = "Texels", .extent = {16, 16, 1}, .usage = image_transfers, .memory = Memory::mapped});
  const VkImageSubresource only{VK_IMAGE_ASPECT_COLOR_BIT};
  VkSubresourceLayout rows;
  vkGetImageSubresourceLayout(stage.device, image.handle, &only, &rows);
  VkBuffer buffer = stage.bare_buffer("Bytes", rows.offset + word_bytes, buffer_transfers);
  VkDeviceMemory memory = allocate(stage, either(stage.needs_of(buffer), stage.needs_of(image)), Memory::mapped);
  check(vkBindBufferMemory(stage.device, buffer, memory, 0));
  check(vkBindImageMemory(stage.device, image.handle, memory, 0));
  stage.step([&](VkCommandBuffer cmd) { clear(cmd, image, {}, general); });
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      vkCmdFillBuffer(cmd, buffer, rows.offset, word_bytes, 200 + f);
      barrier(cmd);
      stage.report(cmd, 0, image, general);
      fill(cmd, image, general, image.whole(), {50 + f, 0, 0, 0});
      stage.report(cmd, 1, buffer, rows.offset);
    });
  });
  stage.expect_result({200 + stage.last, 50 + stage.last});
}

// Each frame "First" is filled with 30+f, which gives Result[0], and is destroyed. "Second" then takes a part of its
// mapped memory, at the smallest offset that this device allows. The host writes 30+f there again, which changes no
// byte, and 130+f after it: Result[1] and Result[2].
void alias_successor(uint32_t frames) {
  Stage stage(frames);
  constexpr VkDeviceSize bytes = 16384;
  VkBuffer model = stage.bare_buffer("Model", bytes, buffer_transfers);
  const VkMemoryRequirements needs = stage.needs_of(model);
  VkDeviceMemory memory = allocate(stage, needs, Memory::mapped);
  auto* words = static_cast<uint32_t*>(map(stage, memory)) + needs.alignment / word_bytes;
  stage.play([&](uint32_t f) {
    VkBuffer first = stage.bare_buffer("First", bytes, buffer_transfers);
    check(vkBindBufferMemory(stage.device, first, memory, 0));
    stage.step([&](VkCommandBuffer cmd) {
      vkCmdFillBuffer(cmd, first, 0, VK_WHOLE_SIZE, 30 + f);
      barrier(cmd);
      stage.report(cmd, 0, first);
    });
    stage.destroy(first);

    VkBuffer second = stage.bare_buffer("Second", 2 * word_bytes, buffer_transfers);
    check(vkBindBufferMemory(stage.device, second, memory, needs.alignment));
    words[0] = 30 + f;
    words[1] = 130 + f;
    stage.step([&](VkCommandBuffer cmd) {
      stage.report(cmd, 1, second);
      stage.report(cmd, 2, second, word_bytes);
    });
    stage.destroy(second);
  });
  stage.expect_result({30 + stage.last, 30 + stage.last, 130 + stage.last});
}

// "Written" and "Read" are identical images that are declared to be aliases, so they share contents and layout.
// Read gives Result[0] = f, and Result[1] = f+1 once Written is cleared to f+1, 0, 0, 0.
void alias_twins(uint32_t frames) {
  Stage stage(frames);
  constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
  const ImageDesc desc{.extent = {16, 16, 1}, .usage = image_transfers};
  VkImageCreateInfo info = image_info(desc);
  info.flags = VK_IMAGE_CREATE_ALIAS_BIT;
  const Image written{desc, stage.named(stage.create(vkCreateImage, vkDestroyImage, info), "Written")};
  const Image read{desc, stage.named(stage.create(vkCreateImage, vkDestroyImage, info), "Read")};
  VkDeviceMemory memory = allocate(stage, stage.needs_of(written), Memory::device);
  for (const Image* image : {&written, &read}) check(vkBindImageMemory(stage.device, image->handle, memory, 0));
  stage.step([&](VkCommandBuffer cmd) {
    transition(cmd, read, VK_IMAGE_LAYOUT_UNDEFINED, general);
    barrier(cmd);
    clear(cmd, written, {0, 0, 0, 0}, general);
  });
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      stage.report(cmd, 0, read, general);
      fill(cmd, written, general, written.whole(), {f + 1, 0, 0, 0});
      barrier(cmd);
      stage.report(cmd, 1, read, general);
    });
  });
  stage.expect_result({stage.last, frames});
}

// The coherent "Flushed" is flushed after the first of a frame's two writes and never after the second, which give
// Result[0] = 10+f and Result[1] = 20+f. Result[2] = 30+f comes from memory that is then freed while it is mapped.
void flush_once(uint32_t frames) {
  Stage stage(frames);
  const Buffer flushed = make_buffer(stage, "Flushed", word_bytes, buffer_transfers, Memory::mapped);
  stage.play([&](uint32_t f) {
    const Buffer brief = make_buffer(stage, "Freed while mapped", word_bytes, buffer_transfers, Memory::mapped);
    flushed.as<uint32_t>()[0] = 10 + f;
    const VkMappedMemoryRange range = mapped_range(flushed.memory, 0, VK_WHOLE_SIZE);
    check(vkFlushMappedMemoryRanges(stage.device, 1, &range));
    stage.step([&](VkCommandBuffer cmd) { stage.report(cmd, 0, flushed.handle); });
    flushed.as<uint32_t>()[0] = 20 + f;
    brief.as<uint32_t>()[0] = 30 + f;
    stage.step([&](VkCommandBuffer cmd) {
      stage.report(cmd, 1, flushed.handle);
      stage.report(cmd, 2, brief.handle);
    });
    destroy(stage, brief);
  });
  const uint32_t f = stage.last;
  stage.expect_result({10 + f, 20 + f, 30 + f});
}

// "Exchange" is in memory that is not coherent, where there is any, and is mapped from an offset. The GPU writes 300+f
// to one atom. The host invalidates and reads it, writes 1000 more to the atom before, and flushes that one alone.
// Result[0] is that atom before this, 1299+f, and Result[1] after, 1300+f.
void noncoherent(uint32_t frames) {
  Stage stage(frames);
  const VkDeviceSize atom = std::max(stage.limits.nonCoherentAtomSize, word_bytes);
  VkBuffer exchange = stage.bare_buffer("Exchange", 4 * atom, buffer_transfers);
  const VkMemoryRequirements needs = stage.needs_of(exchange);
  const auto type = stage.memory_type(needs.memoryTypeBits, visible, coherent);
  VkDeviceMemory memory =
      stage.allocate_type(needs.size, type ? type : stage.memory_type(needs.memoryTypeBits, visible));
  check(vkBindBufferMemory(stage.device, exchange, memory, 0));
  void* mapping = nullptr;
  check(vkMapMemory(stage.device, memory, atom, 2 * atom, 0, &mapping));
  auto* words = static_cast<uint32_t*>(mapping);
  const VkMappedMemoryRange hosts = mapped_range(memory, atom, atom);
  const VkMappedMemoryRange gpus = mapped_range(memory, 2 * atom, atom);

  const auto send = [&](uint32_t value) {
    words[0] = value;
    check(vkFlushMappedMemoryRanges(stage.device, 1, &hosts));
  };
  send(1299);
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      stage.report(cmd, 0, exchange, hosts.offset);
      vkCmdFillBuffer(cmd, exchange, gpus.offset, gpus.size, 300 + f);
    });
    check(vkInvalidateMappedMemoryRanges(stage.device, 1, &gpus));
    send(words[atom / word_bytes] + 1000);
    stage.step([&](VkCommandBuffer cmd) { stage.report(cmd, 1, exchange, hosts.offset); });
  });
  stage.expect_result({1299 + stage.last, 1300 + stage.last});
}

}  // namespace traps
