// A buffer, "Imported", in the program's own memory, which is never mapped through Vulkan. The host sets its red and
// blue before each of the frame's two submits. Between the draws, the dispatch Count adds 2 to its green.
//
//   marker      colour
//   Written     10+f, 2f, 0
//   Rewritten   20+f, 2(f+1), 2(f+1)    the host copied green into blue
#include <cstdlib>
#include <memory>

#include "allocations.h"
#include "viewer.h"

#include "count_comp.spv.h"

namespace features {

void host_memory(const Options& options) {
  // It must outlive the device.
  std::unique_ptr<Rgba, void (*)(void*)> own(nullptr, std::free);
  Stage stage("host_memory", {.extensions = {VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME}});
  Gpu& gpu = stage.gpu;
  const VkDeviceSize page = properties<VkPhysicalDeviceExternalMemoryHostPropertiesEXT>(
                                gpu, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT)
                                .minImportedHostPointerAlignment;
  own.reset(static_cast<Rgba*>(std::aligned_alloc(page, page)));
  std::uninitialized_value_construct_n(own.get(), page / sizeof(Rgba));

  constexpr auto type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
  const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, type};
  const Buffer imported{.handle = gpu.create(vkCreateBuffer, vkDestroyBuffer,
                                             {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                              .pNext = &external,
                                              .size = sizeof(Rgba),
                                              .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT})};
  gpu.named(imported.handle, "Imported");
  VkMemoryRequirements requirements;
  vkGetBufferMemoryRequirements(gpu.device, imported.handle, &requirements);
  VkMemoryHostPointerPropertiesEXT pointer{.sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
  check(PROC(vkGetMemoryHostPointerPropertiesEXT)(gpu.device, type, own.get(), &pointer));
  requirements.size = page;
  requirements.memoryTypeBits &= pointer.memoryTypeBits;
  const VkImportMemoryHostPointerInfoEXT source{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr, type,
                                                own.get()};
  check(vkBindBufferMemory(gpu.device, imported.handle, allocate_chained(gpu, requirements, coherent, &source), 0));

  const Viewer viewer = view_buffer(stage, imported);
  const Pipeline counter =
      make_compute_pipeline(gpu, "Count", make_layout(gpu, {make_set_layout(gpu, {}), viewer.set.layout}),
                            make_shader(gpu, "count.comp", count_comp));
  stage.play(options, [&](uint32_t f) {
    own->r = 10 + f;
    own->b = 0;
    stage.render([&] { viewer.step(stage, "Written", {10 + f, 2 * f, 0}); });
    barrier(stage.cmd);
    gpu.marked(stage.cmd, "Count", [&] {
      counter.bind(stage.cmd, viewer.set, 1);
      vkCmdDispatch(stage.cmd, 1, 1, 1);
    });
    stage.flush();
    own->r = 20 + f;
    own->b = own->g;
    stage.render_more([&] { viewer.step(stage, "Rewritten", {20 + f, 2 * (f + 1), 2 * (f + 1)}); });
  });
}

}  // namespace features
