// Submit 1 has these, whose shaders say what they print:
//
//   Simulate/First    particles.comp, on the 100 particles that begin at byte 256 of "Particles", with a step of 1
//   Simulate/Second   the same with a step of 2
//   Draw/Small        print.vert and print.frag over the pixels from 10,20 to 11,21, in 0.25, 0.5, 0.75, 1
//   Draw/Silent       shaders that print nothing, over the pixels from 0,0 to 31,31, in red
//   Draw/Large        as "Small" over the pixels from 11,0 to 63,63, in green
#include <algorithm>

#include "faults.h"

#include "particles_comp.spv.h"
#include "print_frag.spv.h"
#include "print_vert.spv.h"

namespace faults {

void prints() {
  Gpu gpu({.program = "prints"});
  constexpr uint32_t start = 256;
  constexpr uint32_t bytes = 16 + 100 * 32;
  const Image target = make_target(gpu, "Target");
  const Buffer particles = make_buffer(gpu, "Particles", 4096, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, Memory::mapped);
  std::ranges::fill(particles.as<uint32_t>(), 0);
  const Set set =
      make_set(gpu, "Particles set", {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC, {particles.handle, 0, bytes}}});
  const Pipeline simulate = make_compute_pipeline(gpu, "Simulate", make_layout(gpu, {set.layout}),
                                                  make_shader(gpu, "particles.comp", particles_comp));
  const Pipeline silent = rect_pipeline(gpu, {.name = "Silent", .rendering_format = target_format});
  const Pipeline loud = rect_pipeline(gpu, {.name = "Loud",
                                            .vertex = make_shader(gpu, "print.vert", print_vert),
                                            .fragment = make_shader(gpu, "print.frag", print_frag),
                                            .rendering_format = target_format});

  gpu.run([&](VkCommandBuffer cmd) { clear(cmd, target, {}, VK_IMAGE_LAYOUT_GENERAL); });
  gpu.run([&](VkCommandBuffer cmd) {
    gpu.marked(cmd, "Simulate", [&] {
      simulate.bind(cmd);
      vkCmdBindDescriptorSets(cmd, simulate.bind_point, simulate.layout, 0, 1, &set.handle, 1, &start);
      for (const int32_t step : {1, 2}) {
        push(cmd, simulate.layout, step);
        gpu.marked(cmd, step == 1 ? "First" : "Second", [&] { vkCmdDispatch(cmd, 25, 1, 1); });
        barrier(cmd);
      }
    });
    const auto rect = [&](const char* name, const Pipeline& pipeline, const Rect& what) {
      pipeline.bind(cmd);
      gpu.marked(cmd, name, [&] { draw(cmd, pipeline, what); });
    };
    gpu.marked(cmd, "Draw", [&] {
      begin_rendering(cmd, target);
      set_viewport(cmd, size);
      rect("Small", loud, {{10, 20, 2, 2}, {0.25, 0.5, 0.75, 1}});
      rect("Silent", silent, {{0, 0, 32, 32}, {1, 0, 0, 1}});
      rect("Large", loud, {{11, 0, 53, 64}, {0, 1, 0, 1}});
      vkCmdEndRendering(cmd);
    });
  });
}

}  // namespace faults
