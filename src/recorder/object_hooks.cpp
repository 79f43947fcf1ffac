// Resources with their addresses, and pipelines with their shaders.

#include "base/hash.h"
#include "recorder/device.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::recorder {
namespace {

using namespace vulkan;
using flight::Object;
using flight::Stage;

void allocate_memory(Device& device, args::vkAllocateMemory& call) {
  forward(device, call);
  if (call.result != VK_SUCCESS) return;
  const VkMemoryAllocateInfo& info = *call.pAllocateInfo;
  const VkMemoryPropertyFlags flags = device.gpu.memory.memoryTypes[info.memoryTypeIndex].propertyFlags;
  void* pointer = nullptr;
  if (device.abilities.software && (flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0 &&
      device.next.vkMapMemory(call.device, *call.pMemory, 0, VK_WHOLE_SIZE, 0, &pointer) == VK_SUCCESS)
    device.next.vkUnmapMemory(call.device, *call.pMemory);
  device.objects.add({.type = VK_OBJECT_TYPE_DEVICE_MEMORY,
                      .handle = handle_value(*call.pMemory),
                      .size = info.allocationSize,
                      .address = handle_value(pointer),
                      .flags = flags});
}

void create_buffer(Device& device, args::vkCreateBuffer& call) {
  forward(device, call);
  if (call.result != VK_SUCCESS) return;
  device.objects.add({.type = VK_OBJECT_TYPE_BUFFER,
                      .handle = handle_value(*call.pBuffer),
                      .size = call.pCreateInfo->size,
                      .usage = buffer_usage(*call.pCreateInfo),
                      .flags = call.pCreateInfo->flags});
}

void create_image(Device& device, args::vkCreateImage& call) {
  forward(device, call);
  if (call.result != VK_SUCCESS) return;
  const VkImageCreateInfo& info = *call.pCreateInfo;
  device.objects.add({.type = VK_OBJECT_TYPE_IMAGE,
                      .handle = handle_value(*call.pImage),
                      .usage = info.usage,
                      .flags = info.flags,
                      .format = static_cast<uint32_t>(info.format),
                      .extent = {info.extent.width, info.extent.height, info.extent.depth},
                      .mips = info.mipLevels,
                      .layers = info.arrayLayers,
                      .samples = static_cast<uint16_t>(info.samples)});
}

// Gives the object as it then is.
Object note_bind(Device& device, VkObjectType type, uint64_t handle, VkDeviceMemory memory, uint64_t offset) {
  Object bound;
  device.objects.with(type, handle, [&](Object& object) {
    object.bound = flight::now();
    object.memory = handle_value(memory);
    object.memory_offset = offset;
    bound = object;
  });
  return bound;
}

// A buffer's address gives that of its memory, and so of all else in it.
void bound_buffer(Device& device, VkBuffer buffer, VkDeviceMemory memory, uint64_t offset) {
  const Object bound = note_bind(device, VK_OBJECT_TYPE_BUFFER, handle_value(buffer), memory, offset);
  const auto get_address = device.next.vkGetBufferDeviceAddress;
  if ((bound.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) == 0 || get_address == nullptr) return;
  const VkBufferDeviceAddressInfo asked{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer};
  const uint64_t address = get_address(device.gpu.device, &asked);
  device.objects.with(VK_OBJECT_TYPE_BUFFER, bound.handle, [&](Object& object) { object.address = address; });
  device.objects.with(VK_OBJECT_TYPE_DEVICE_MEMORY, bound.memory,
                      [&](Object& object) { object.address = address - offset; });
}

void bound_image(Device& device, VkImage image, VkDeviceMemory memory, uint64_t offset) {
  const Object bound = note_bind(device, VK_OBJECT_TYPE_IMAGE, handle_value(image), memory, offset);
  if (memory == VK_NULL_HANDLE || (bound.flags & VK_IMAGE_CREATE_DISJOINT_BIT) != 0) return;
  VkMemoryRequirements needs;
  device.next.vkGetImageMemoryRequirements(device.gpu.device, image, &needs);
  device.objects.with(VK_OBJECT_TYPE_IMAGE, bound.handle, [&](Object& object) { object.size = needs.size; });
}

void bind_memory(Device& device, CallRef call) {
  forward(device, call);
  if (call.result() != VK_SUCCESS) return;
  if (const auto* one = call.as<args::vkBindBufferMemory>())
    bound_buffer(device, one->buffer, one->memory, one->memoryOffset);
  if (const auto* one = call.as<args::vkBindImageMemory>())
    bound_image(device, one->image, one->memory, one->memoryOffset);
  if (const auto* many = call.as<args::vkBindBufferMemory2>()) {
    for (const auto& one : items(many->pBindInfos, many->bindInfoCount))
      bound_buffer(device, one.buffer, one.memory, one.memoryOffset);
  }
  if (const auto* many = call.as<args::vkBindImageMemory2>()) {
    for (const auto& one : items(many->pBindInfos, many->bindInfoCount))
      bound_image(device, one.image, one.memory, one.memoryOffset);
  }
}

// The file is that of OpSource or, failing that, the first OpString. Both come before the first type.
Stage stage_from(const void* code, size_t bytes) {
  constexpr uint32_t header_words = 5;
  constexpr uint32_t op_source = 3;
  constexpr uint32_t op_string = 7;
  constexpr uint32_t first_type = 19;
  constexpr uint32_t last_type = 39;
  Stage stage{.hash = hash64({static_cast<const uint8_t*>(code), bytes})};
  std::map<uint32_t, std::string_view> strings;
  const std::span words(static_cast<const uint32_t*>(code), bytes / 4);
  for (size_t at = header_words, length = 0; at < words.size(); at += length) {
    const uint32_t opcode = words[at] & 0xffff;
    length = words[at] >> 16;
    if (length == 0 || at + length > words.size() || (opcode >= first_type && opcode <= last_type)) break;
    if (opcode == op_string && length > 2) {
      const std::string_view text(reinterpret_cast<const char*>(&words[at + 2]), 4 * (length - 2));
      if (strings.empty()) stage.file.set(text);
      strings[words[at + 1]] = text;
    }
    if (opcode == op_source && length > 3) {
      stage.file.set(strings[words[at + 3]]);
      break;
    }
  }
  return stage;
}

void create_module(Device& device, args::vkCreateShaderModule& call) {
  forward(device, call);
  if (call.result != VK_SUCCESS) return;
  const Stage stage = stage_from(call.pCreateInfo->pCode, call.pCreateInfo->codeSize);
  device.objects.add({.type = VK_OBJECT_TYPE_SHADER_MODULE, .handle = handle_value(*call.pShaderModule)}, {&stage, 1});
}

void create_shaders(Device& device, args::vkCreateShadersEXT& call) {
  forward(device, call);
  for (uint32_t index = 0; call.result == VK_SUCCESS && index < call.createInfoCount; ++index) {
    const VkShaderCreateInfoEXT& info = call.pCreateInfos[index];
    Stage stage = info.codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT ? stage_from(info.pCode, info.codeSize) : Stage{};
    stage.bit = info.stage;
    stage.entry_point.set(info.pName != nullptr ? info.pName : "");
    device.objects.add({.type = VK_OBJECT_TYPE_SHADER_EXT, .handle = handle_value(call.pShaders[index])}, {&stage, 1});
  }
}

Stage stage_from(Device& device, const VkPipelineShaderStageCreateInfo& info) {
  const std::vector<Stage> of_module =
      device.objects.stages_of(VK_OBJECT_TYPE_SHADER_MODULE, handle_value(info.module));
  Stage stage = of_module.empty() ? Stage{} : of_module.front();
  const auto* code = find_in_chain<VkShaderModuleCreateInfo>(info.pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  if (code != nullptr && of_module.empty()) stage = stage_from(code->pCode, code->codeSize);
  stage.bit = info.stage;
  stage.entry_point.set(info.pName != nullptr ? info.pName : "");
  return stage;
}

// Its own stages, and the libraries that it links.
using Parts = std::pair<std::span<const VkPipelineShaderStageCreateInfo>, const VkPipelineLibraryCreateInfoKHR*>;

Parts parts_of(const VkComputePipelineCreateInfo& info) {
  return {{&info.stage, 1}, nullptr};
}

Parts parts_of(const VkRayTracingPipelineCreateInfoKHR& info) {
  return {items(info.pStages, info.stageCount), info.pLibraryInfo};
}

Parts parts_of(const VkGraphicsPipelineCreateInfo& info) {
  const auto* libraries =
      find_in_chain<VkPipelineLibraryCreateInfoKHR>(info.pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
  const auto* part = find_in_chain<VkGraphicsPipelineLibraryCreateInfoEXT>(
      info.pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
  // The stages of a pipeline that defines no part with shaders are ignored, and may be garbage.
  constexpr VkGraphicsPipelineLibraryFlagsEXT with_shaders =
      VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT |
      VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT;
  const bool is_whole = (libraries == nullptr || libraries->libraryCount == 0) &&
                        (pipeline_flags(info.flags, info.pNext) & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) == 0;
  const bool has_shaders = part != nullptr ? (part->flags & with_shaders) != 0 : is_whole;
  return {items(info.pStages, has_shaders ? info.stageCount : 0), libraries};
}

template <class Args>
void create_pipelines(Device& device, Args& call) {
  forward(device, call);
  for (uint32_t index = 0; call.result != VK_OPERATION_DEFERRED_KHR && index < call.createInfoCount; ++index) {
    if (call.pPipelines[index] == VK_NULL_HANDLE) continue;
    const auto [own, libraries] = parts_of(call.pCreateInfos[index]);
    std::vector<Stage> stages;
    for (const VkPipelineShaderStageCreateInfo& info : own) stages.push_back(stage_from(device, info));
    for (uint32_t library = 0; libraries != nullptr && library < libraries->libraryCount; ++library) {
      std::ranges::copy(device.objects.stages_of(VK_OBJECT_TYPE_PIPELINE, handle_value(libraries->pLibraries[library])),
                        std::back_inserter(stages));
    }
    device.objects.add({.type = VK_OBJECT_TYPE_PIPELINE, .handle = handle_value(call.pPipelines[index])}, stages);
  }
}

void create_semaphore(Device& device, args::vkCreateSemaphore& call) {
  forward(device, call);
  const auto* type =
      find_in_chain<VkSemaphoreTypeCreateInfo>(call.pCreateInfo->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
  if (call.result != VK_SUCCESS || type == nullptr || type->semaphoreType != VK_SEMAPHORE_TYPE_TIMELINE) return;
  device.objects.add(
      {.type = VK_OBJECT_TYPE_SEMAPHORE, .handle = handle_value(*call.pSemaphore), .value = type->initialValue});
}

// Before the driver is told, after which another thread may be given the same handle.
void destroy_object(Device& device, CallRef call) {
  // It is the argument after the device.
  const schema::Member& object =
      *std::ranges::find(call.info().arguments.members, sizeof(VkDevice), &schema::Member::offset);
  device.objects.destroy(static_cast<VkObjectType>(object.detail),
                         load<uint64_t>(static_cast<const uint8_t*>(call.arguments()) + object.offset));
  forward(device, call);
}

void name_object(Device& device, CallRef call) {
  const auto name = [&](VkObjectType type, uint64_t handle, const char* text) {
    if (type != VK_OBJECT_TYPE_COMMAND_BUFFER) return device.objects.name(type, handle, text != nullptr ? text : "");
    if (CommandBuffer* commands = CommandBuffer::of(handle_from<VkCommandBuffer>(handle)))
      commands->set_name(text != nullptr ? text : "");
  };
  if (const auto* utils = call.as<args::vkSetDebugUtilsObjectNameEXT>()) {
    name(utils->pNameInfo->objectType, utils->pNameInfo->objectHandle, utils->pNameInfo->pObjectName);
  } else {
    // The types of Vulkan 1.0 have the same numbers in both extensions.
    const VkDebugMarkerObjectNameInfoEXT& info = *call.get<args::vkDebugMarkerSetObjectNameEXT>().pNameInfo;
    name(static_cast<VkObjectType>(info.objectType), info.object, info.pObjectName);
  }
  forward(device, call);
}

}  // namespace

void add_object_hooks(Hooks& hooks) {
  using namespace args;
  hooks.add<vkAllocateMemory, allocate_memory>();
  hooks.add<vkCreateBuffer, create_buffer>();
  hooks.add<vkCreateImage, create_image>();
  hooks.add<vkCreateShaderModule, create_module>();
  hooks.add<vkCreateShadersEXT, create_shaders>();
  hooks.add<vkCreateSemaphore, create_semaphore>();
  hooks.add<vkCreateComputePipelines, create_pipelines<vkCreateComputePipelines>>();
  hooks.add<vkCreateGraphicsPipelines, create_pipelines<vkCreateGraphicsPipelines>>();
  hooks.add<vkCreateRayTracingPipelinesKHR, create_pipelines<vkCreateRayTracingPipelinesKHR>>();
  hooks.add({Call::vkBindBufferMemory, Call::vkBindBufferMemory2, Call::vkBindImageMemory, Call::vkBindImageMemory2},
            bind_memory);
  hooks.add({Call::vkFreeMemory, Call::vkDestroyBuffer, Call::vkDestroyImage, Call::vkDestroyShaderModule,
             Call::vkDestroyShaderEXT, Call::vkDestroyPipeline, Call::vkDestroySemaphore, Call::vkDestroyFence,
             Call::vkDestroyEvent},
            destroy_object);
  hooks.add({Call::vkSetDebugUtilsObjectNameEXT, Call::vkDebugMarkerSetObjectNameEXT}, name_object);
}

}  // namespace gpuwhy::recorder
