// A frame of any size, for benchmarks: --draws draws in all, spread over --passes chained passes, beside --megabytes
// of random data, half device-local and half mapped.
//
// The chain starts from f%256, 0, 0. The first draw of "Pass p" copies the previous pass's target and adds 1 to green.
// The frame's other draws each add 1 to the blue of one pixel, in reading order, wrapping around. The last
// --strays of them add 1 to red too.
//
// Each frame the host sets the first word of every mapped buffer to f, and the GPU copies the first word of every
// data buffer, the mapped ones first, into "Digest". So the frame uses all of the data.
#include "many.h"

#include <algorithm>
#include <random>

#include "carry_frag.spv.h"

namespace scenes {
namespace {

constexpr VkDeviceSize megabyte = 1 << 20;
constexpr VkDeviceSize largest_buffer = 16 * megabyte;
constexpr VkImageLayout readable = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;

std::vector<Buffer> make_data(Gpu& gpu, uint32_t megabytes) {
  std::mt19937_64 random(1);
  std::vector<Buffer> buffers;
  for (const Memory memory : {Memory::mapped, Memory::device}) {
    for (VkDeviceSize left = megabytes * megabyte / 2; left > 0; left -= buffers.back().size) {
      const std::string name = "Data " + std::to_string(buffers.size());
      const VkDeviceSize bytes = std::min(left, largest_buffer);
      if (memory == Memory::mapped) {
        buffers.push_back(make_buffer(gpu, name, bytes, VK_BUFFER_USAGE_TRANSFER_SRC_BIT, memory));
        std::ranges::generate(buffers.back().as<uint64_t>(), std::ref(random));
      } else {
        std::vector<uint64_t> words(bytes / sizeof(uint64_t));
        std::ranges::generate(words, std::ref(random));
        buffers.push_back(upload_buffer(gpu, name, std::as_bytes(std::span(words)), VK_BUFFER_USAGE_TRANSFER_SRC_BIT));
      }
    }
  }
  return buffers;
}

void digest_data(VkCommandBuffer cmd, const std::vector<Buffer>& data, const Buffer& digest, uint32_t f) {
  VkBufferCopy word{.size = sizeof f};
  for (const Buffer& buffer : data) {
    if (buffer.mapping) buffer.as<uint32_t>().front() = f;
    vkCmdCopyBuffer(cmd, buffer.handle, digest.handle, 1, &word);
    word.dstOffset += word.size;
  }
}

}  // namespace

void draw_many(Gpu& gpu, const Options& options, const FrameHooks& hooks) {
  if (options.passes == 0 || options.draws < options.passes) die("--passes must be from 1 to --draws");
  const std::vector<Buffer> data = make_data(gpu, options.megabytes);
  const Buffer digest = make_buffer(gpu, "Digest", std::max<size_t>(data.size(), 1) * sizeof(uint32_t),
                                    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);

  const std::array targets = {make_target(gpu, "Ping", VK_IMAGE_USAGE_SAMPLED_BIT),
                              make_target(gpu, "Pong", VK_IMAGE_USAGE_SAMPLED_BIT)};
  VkRenderPass render_pass = make_render_pass(
      gpu, "Link", {{.image = &targets.front(), .load = VK_ATTACHMENT_LOAD_OP_DONT_CARE, .after = readable}});
  VkSampler sampler = make_sampler(gpu, VK_FILTER_NEAREST);
  std::vector<Pass> passes;
  std::vector<Set> sets;
  for (const Image& target : targets) {
    passes.push_back(make_pass(gpu, render_pass, {&target}));
    sets.push_back(make_set(gpu, target.desc.name + " set", {sampled(target, sampler)}));
  }
  const Pipeline carry = rect_pipeline(gpu, {.name = "Carry",
                                             .layout = make_layout(gpu, {sets.front().layout}),
                                             .fragment = make_shader(gpu, "carry.frag", carry_frag),
                                             .render_pass = render_pass});
  const Pipeline dot = rect_pipeline(gpu, {.name = "Dot", .render_pass = render_pass, .additive = true});
  const Image& result = targets[options.passes % 2];
  const uint32_t dots = options.draws - options.passes;
  VkCommandBuffer cmd = gpu.command_buffer("Frame");

  for (uint32_t f = 0; f < options.frames; ++f) {
    hooks.before(f);
    Gpu::begin(cmd);
    digest_data(cmd, data, digest, f);
    clear(cmd, targets.front(), {f % 256, 0, 0}, readable);
    uint32_t drawn = 0;
    for (uint32_t p = 0; p < options.passes; ++p) {
      gpu.marked(cmd, "Pass " + std::to_string(p), [&] {
        passes[(p + 1) % 2].begin(cmd);
        carry.bind(cmd, sets[p % 2]);
        draw(cmd, carry, {.color = floats({0, 1, 0, 0})});
        dot.bind(cmd);
        for (; drawn < uint64_t{dots} * (p + 1) / options.passes; ++drawn) {
          const uint32_t red = drawn + options.strays >= dots ? 1 : 0;
          draw(cmd, dot, {.area = {drawn % side, drawn / side % side, 1, 1}, .color = floats({red, 0, 1})});
        }
        vkCmdEndRenderPass(cmd);
      });
    }
    transition(cmd, result, readable, showable);
    Gpu::end(cmd);
    hooks.recorded();
    gpu.submit({cmd});
    hooks.submitted(result);
  }

  const uint32_t f = options.frames - 1;
  constexpr uint32_t area = side * side;
  std::vector<Pixel> pixels(area);
  for (uint32_t i = 0; i < area; ++i)
    pixels[i] = {i % side, i / side, {f % 256, options.passes, (dots + area - 1 - i) / area}};
  for (uint32_t i = dots - std::min(dots, options.strays); i < dots; ++i) ++pixels[i % area].color.r;
  expect_pixels(gpu, result, showable, pixels);
  if (!data.empty()) expect("the first word of the digest", read_buffer(gpu, digest).front(), f);
}

void many(const Options& options) {
  Gpu gpu({.program = "many", .present = true});
  Window window(gpu, size);
  draw_many(gpu, options,
            {[&](uint32_t) { window.acquire(); }, [] {}, [&](const Image& result) { window.show(result); }});
}

}  // namespace scenes
