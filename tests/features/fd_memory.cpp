// Memory exported as a file descriptor and imported again, so that two allocations share their bytes. The buffer
// "Exported" is written between the frame's two renderings, and "Imported" is the same buffer in the other allocation.
//
//   marker     colour         read from
//   Stale      99+f, 1, 2     Imported
//   Exported   100+f, 1, 2    Exported
//   Imported   100+f, 1, 2    Imported
#include "allocations.h"
#include "viewer.h"

namespace features {
namespace {

constexpr auto opaque_fd = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

void skip_unless_shareable(const Gpu& gpu) {
  const VkPhysicalDeviceExternalBufferInfo info{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO, nullptr, 0,
                                                usage, opaque_fd};
  VkExternalBufferProperties offered{.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
  vkGetPhysicalDeviceExternalBufferProperties(gpu.physical, &info, &offered);
  constexpr VkExternalMemoryFeatureFlags both =
      VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
  if ((offered.externalMemoryProperties.externalMemoryFeatures & both) != both)
    skip("buffers shared by file descriptor");
}

Buffer make_shared_buffer(Gpu& gpu, const std::string& name, const void* sharing) {
  const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
                                                  opaque_fd};
  Buffer buffer{.size = sizeof(Rgba)};
  buffer.handle = gpu.create(
      vkCreateBuffer, vkDestroyBuffer,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .pNext = &external, .size = buffer.size, .usage = usage});
  gpu.named(buffer.handle, name);
  VkMemoryRequirements requirements;
  vkGetBufferMemoryRequirements(gpu.device, buffer.handle, &requirements);
  const VkMemoryDedicatedAllocateInfo dedicated{
      .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .pNext = sharing, .buffer = buffer.handle};
  buffer.memory = allocate_chained(gpu, requirements, device_local, &dedicated);
  check(vkBindBufferMemory(gpu.device, buffer.handle, buffer.memory, 0));
  return buffer;
}

}  // namespace

void fd_memory(const Options& options) {
  Stage stage("fd_memory", {.extensions = {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME}});
  Gpu& gpu = stage.gpu;
  skip_unless_shareable(gpu);
  const VkExportMemoryAllocateInfo exporting{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, opaque_fd};
  const Buffer exported = make_shared_buffer(gpu, "Exported", &exporting);
  const VkMemoryGetFdInfoKHR request{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, exported.memory, opaque_fd};
  VkImportMemoryFdInfoKHR importing{.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, .handleType = opaque_fd};
  check(PROC(vkGetMemoryFdKHR)(gpu.device, &request, &importing.fd));
  const Viewer near = view_buffer(stage, exported);
  const Viewer far = view_buffer(stage, make_shared_buffer(gpu, "Imported", &importing));
  gpu.run([&](VkCommandBuffer cmd) { update(cmd, exported, Rgba{99, 1, 2}); });

  stage.play(options, [&](uint32_t f) {
    stage.render([&] { far.step(stage, "Stale", {99 + f, 1, 2}); });
    update(stage.cmd, exported, Rgba{100 + f, 1, 2});
    stage.render_more([&] {
      near.step(stage, "Exported", {100 + f, 1, 2});
      far.step(stage, "Imported", {100 + f, 1, 2});
    });
  });
}

}  // namespace features
