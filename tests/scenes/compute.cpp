// Never presents. Submit 0 sets up, and submit s, from 1 to --frames, does this:
//
//   Add one     "Counters"[i], which starts as i, gains 1 for all 64 i
//   Add step    ... gains s
//   Indirect    ... gains 100 for i < 16, by arguments that are written just before and zeroed just after
//   Transfers   "Scratch" becomes 7000+s four times (fill), s, 2s, 3s, 4s (update), then Counters[0..3] (copy)
//   Paint       "Canvas" at x,y becomes x, y, Counters[63] modulo 256
//   Share       "Shared"[0], which is mapped, gains s
//
// Before submit s the host sets Shared[1] to 1000 more than the Shared[0] that it reads, in the same cache line.
#include <numeric>

#include "scene.h"

#include "add_comp.spv.h"
#include "paint_comp.spv.h"

namespace scenes {
namespace {

constexpr uint32_t counter_count = 64;
constexpr uint32_t group_size = 16;  // of add.comp
constexpr uint32_t tile_side = 8;    // of paint.comp

struct Addition {
  uint32_t amount;
  uint32_t count;
};

uint32_t counter_after(uint32_t s, uint32_t i) {
  return i + s + s * (s + 1) / 2 + (i < group_size ? 100 * s : 0);
}

}  // namespace

void compute(const Options& options) {
  Gpu gpu({.program = "compute"});
  constexpr VkBufferUsageFlags transfer = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  const Buffer counters =
      make_buffer(gpu, "Counters", counter_count * sizeof(uint32_t), transfer | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  const Buffer scratch = make_buffer(gpu, "Scratch", 48, transfer);
  const Buffer arguments = make_buffer(gpu, "Arguments", 12, transfer | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT);
  const Buffer shared = make_buffer(gpu, "Shared", 8, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, Memory::mapped);
  const Image canvas = make_image(gpu, {.name = "Canvas",
                                        .extent = {side, side, 1},
                                        .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT});

  const Set counters_set = make_set(gpu, "Counters set", {storage(counters), storage(canvas)});
  const Set shared_set = make_set(gpu, "Shared set", {storage(shared), storage(canvas)});
  VkPipelineLayout layout = make_layout(gpu, {counters_set.layout});
  const Pipeline add = make_compute_pipeline(gpu, "Add", layout, make_shader(gpu, "add.comp", add_comp));
  const Pipeline paint = make_compute_pipeline(gpu, "Paint", layout, make_shader(gpu, "paint.comp", paint_comp));

  const auto words = shared.as<uint32_t>();
  words[0] = 0;
  gpu.run([&](VkCommandBuffer cmd) {
    std::array<uint32_t, counter_count> initial{};
    std::iota(initial.begin(), initial.end(), 0);
    vkCmdUpdateBuffer(cmd, counters.handle, 0, sizeof initial, initial.data());
    transition(cmd, canvas, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    barrier(cmd);
  });

  VkCommandBuffer cmd = gpu.command_buffer("Step");
  const auto stage = [&](const char* name, const auto& record) {
    gpu.marked(cmd, name, record);
    barrier(cmd);
  };
  const auto dispatch_add = [&](const Set& set, Addition addition) {
    add.bind(cmd, set);
    push(cmd, layout, addition);
    vkCmdDispatch(cmd, (addition.count + group_size - 1) / group_size, 1, 1);
  };
  for (uint32_t s = 1; s <= options.frames; ++s) {
    words[1] = words[0] + 1000;
    Gpu::begin(cmd);
    stage("Add one", [&] { dispatch_add(counters_set, {1, counter_count}); });
    stage("Add step", [&] { dispatch_add(counters_set, {s, counter_count}); });
    stage("Indirect", [&] {
      const VkDispatchIndirectCommand one_group{1, 1, 1};
      vkCmdUpdateBuffer(cmd, arguments.handle, 0, sizeof one_group, &one_group);
      barrier(cmd);
      push(cmd, layout, Addition{100, counter_count});
      vkCmdDispatchIndirect(cmd, arguments.handle, 0);
      barrier(cmd);
      vkCmdFillBuffer(cmd, arguments.handle, 0, VK_WHOLE_SIZE, 0);
    });
    stage("Transfers", [&] {
      const std::array multiples = {s, 2 * s, 3 * s, 4 * s};
      const VkBufferCopy region{.dstOffset = 32, .size = 16};
      vkCmdFillBuffer(cmd, scratch.handle, 0, 16, 7000 + s);
      vkCmdUpdateBuffer(cmd, scratch.handle, 16, sizeof multiples, multiples.data());
      vkCmdCopyBuffer(cmd, counters.handle, scratch.handle, 1, &region);
    });
    stage("Paint", [&] {
      paint.bind(cmd);
      vkCmdDispatch(cmd, side / tile_side, side / tile_side, 1);
    });
    stage("Share", [&] { dispatch_add(shared_set, {s, 1}); });
    Gpu::end(cmd);
    gpu.submit({cmd});
    gpu.wait();
  }

  const uint32_t s = options.frames;
  const std::vector<uint32_t> counted = read_buffer(gpu, counters);
  for (uint32_t i = 0; i < counter_count; ++i) expect("a counter", counted[i], counter_after(s, i));
  const std::vector<uint32_t> transferred = read_buffer(gpu, scratch);
  for (uint32_t i = 0; i < 4; ++i) {
    expect("a filled word", transferred[i], 7000 + s);
    expect("an updated word", transferred[4 + i], (i + 1) * s);
    expect("a copied word", transferred[8 + i], counter_after(s, i));
  }
  expect_pixels(gpu, canvas, VK_IMAGE_LAYOUT_GENERAL, {{9, 50, {9, 50, counter_after(s, 63) % 256}}});
  expect("the GPU's shared word", words[0], s * (s + 1) / 2);
  expect("the host's shared word", words[1], s * (s - 1) / 2 + 1000);
}

}  // namespace scenes
