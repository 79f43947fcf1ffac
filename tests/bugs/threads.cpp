// Dispatches that write buffers.
//
//   Sums      values[i] is i. sums[g] becomes 256g + 120, tickets[g] a number from 0 to 3, values[16g + 2] gains 1000
//   Lanes     thread i of 16 stores what lanes.comp says, from subgroup operations under divergent branches
//   Wide      stores numbers of 8, 16 and 64 bits, some of them through a device address
//   Endless   would never end, but conditional rendering skips it
//   Forces    particles[i].force becomes 1 / (i - 37)^2, which is infinite for particle 37
//   Glow      column x of "Shown" gets the force on particle x as its red
#include <numeric>

#include "allocations.h"
#include "bugs.h"

#include "endless_comp.spv.h"
#include "forces_comp.spv.h"
#include "glow_frag.spv.h"
#include "lanes_comp.spv.h"
#include "sums_comp.spv.h"
#include "wide_comp.spv.h"

namespace bugs {

void threads(uint32_t frames) {
  Gpu gpu = features::open_gpu(
      "threads",
      {.extensions = {VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME},
       .features = {FEATURE(ConditionalRenderingFeaturesEXT, CONDITIONAL_RENDERING_FEATURES_EXT, conditionalRendering),
                    FEATURE_1_0(shaderInt16), FEATURE_1_0(shaderInt64), FEATURE_1_0(shaderFloat64),
                    FEATURE_1_1(storageBuffer16BitAccess), FEATURE_1_2(storageBuffer8BitAccess),
                    FEATURE_1_2(shaderInt8), FEATURE_1_2(shaderFloat16), FEATURE_1_2(bufferDeviceAddress)}});
  std::array<uint32_t, 1 + 64 + 4 + 64> start{};
  std::iota(start.begin() + 1, start.begin() + 65, 0);
  constexpr VkBufferUsageFlags usage =
      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  const Buffer numbers = make_buffer(gpu, "Numbers", sizeof start, usage);
  const Buffer particles = make_buffer(gpu, "Particles", uint64_t{side} * 8, usage);
  const Buffer votes = make_buffer(gpu, "Votes", uint64_t{16} * 16, usage);
  const features::Addressed mixed = features::make_addressed(gpu, "Mixed", 64, usage);
  const Buffer zero = upload_buffer(gpu, "Zero", std::as_bytes(std::span(start).first(1)),
                                    VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT);
  const Image shown = make_target(gpu, "Shown");
  const Pass pass = make_pass(gpu, "Glow", {{.image = &shown, .after = showable}});
  const Set numbers_set = make_set(gpu, "Numbers set", {storage(numbers)});
  const Set particles_set = make_set(gpu, "Particles set", {storage(particles)});
  const Set votes_set = make_set(gpu, "Votes set", {storage(votes)});
  const Set mixed_set = make_set(gpu, "Mixed set", {storage(mixed)});
  VkPipelineLayout layout = make_layout(gpu, {numbers_set.layout});
  const auto compute_pipeline = [&](const std::string& name, std::span<const uint32_t> code) {
    return make_compute_pipeline(gpu, name, layout, make_shader(gpu, name, code));
  };
  const Pipeline sums = compute_pipeline("sums.comp", sums_comp);
  const Pipeline lanes = compute_pipeline("lanes.comp", lanes_comp);
  const Pipeline wide = compute_pipeline("wide.comp", wide_comp);
  const Pipeline endless = compute_pipeline("endless.comp", endless_comp);
  const Pipeline forces = compute_pipeline("forces.comp", forces_comp);
  const Pipeline glow = rect_pipeline(gpu, {.name = "Glow",
                                            .layout = layout,
                                            .fragment = make_shader(gpu, "glow.frag", glow_frag),
                                            .render_pass = pass.render_pass});

  show_frames(gpu, frames, shown, [&](VkCommandBuffer cmd) {
    const auto stage = [&](const char* name, const auto& record) {
      barrier(cmd);
      gpu.marked(cmd, name, record);
    };
    stage("Reset", [&] { vkCmdUpdateBuffer(cmd, numbers.handle, 0, sizeof start, start.data()); });
    stage("Sums", [&] {
      sums.bind(cmd, numbers_set);
      vkCmdDispatch(cmd, 4, 1, 1);
    });
    stage("Lanes", [&] {
      lanes.bind(cmd, votes_set);
      vkCmdDispatch(cmd, 1, 1, 1);
    });
    stage("Wide", [&] {
      wide.bind(cmd, mixed_set);
      push(cmd, layout, std::array<uint64_t, 2>{mixed.address + 32, 200});
      vkCmdDispatch(cmd, 1, 1, 1);
    });
    stage("Endless", [&] {
      const VkConditionalRenderingBeginInfoEXT condition{VK_STRUCTURE_TYPE_CONDITIONAL_RENDERING_BEGIN_INFO_EXT,
                                                         nullptr, zero.handle};
      endless.bind(cmd, numbers_set);
      PROC(vkCmdBeginConditionalRenderingEXT)(cmd, &condition);
      vkCmdDispatch(cmd, 1, 1, 1);
      PROC(vkCmdEndConditionalRenderingEXT)(cmd);
    });
    stage("Forces", [&] {
      forces.bind(cmd, particles_set);
      push(cmd, layout, 37.0F);
      vkCmdDispatch(cmd, side / 16, 1, 1);
    });
    stage("Glow", [&] {
      pass.begin(cmd, {clear_to({})});
      glow.bind(cmd, particles_set);
      draw(cmd, glow, {});
      vkCmdEndRenderPass(cmd);
    });
  });
  expect("the sum of workgroup 2", read_buffer(gpu, numbers)[1 + 64 + 2], 632);
  expect_pixels(gpu, shown, showable, {{35, 9, {64, 0, 0}}, {37, 9, {255, 0, 0}}}, 1);
}

}  // namespace bugs
