#include "vulkan/state/shaders.h"

#include "vulkan/codec/chain.h"

namespace gpuwhy::vulkan {
namespace {

ByteView code_in(const VkShaderModuleCreateInfo* info) {
  return info != nullptr ? items(reinterpret_cast<const uint8_t*>(info->pCode), info->codeSize) : ByteView{};
}

ShaderUse use_in(const VkPipelineShaderStageCreateInfo& stage) {
  return {stage.stage, stage.pName, id_in(stage.module),
          code_in(find_in_chain<VkShaderModuleCreateInfo>(stage.pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO))};
}

}  // namespace

std::vector<ShaderUse> shaders_in(CallRef creation) {
  std::vector<ShaderUse> uses;
  if (const auto* module = creation.as<args::vkCreateShaderModule>()) {
    uses.push_back({.code = code_in(module->pCreateInfo)});
  } else if (const auto* graphics = creation.as<args::vkCreateGraphicsPipelines>()) {
    for (const auto& info : items(graphics->pCreateInfos, graphics->createInfoCount)) {
      for (const auto& stage : items(info.pStages, info.stageCount)) uses.push_back(use_in(stage));
    }
  } else if (const auto* compute = creation.as<args::vkCreateComputePipelines>()) {
    for (const auto& info : items(compute->pCreateInfos, compute->createInfoCount)) uses.push_back(use_in(info.stage));
  } else if (const auto* rays = creation.as<args::vkCreateRayTracingPipelinesKHR>()) {
    for (const auto& info : items(rays->pCreateInfos, rays->createInfoCount)) {
      for (const auto& stage : items(info.pStages, info.stageCount)) uses.push_back(use_in(stage));
    }
  } else if (const auto* objects = creation.as<args::vkCreateShadersEXT>()) {
    for (const auto& info : items(objects->pCreateInfos, objects->createInfoCount)) {
      uses.push_back({info.stage, info.pName != nullptr ? info.pName : "", ObjectId::none,
                      items(static_cast<const uint8_t*>(info.pCode), info.codeSize)});
    }
  }
  return uses;
}

std::vector<ObjectId> libraries_in(CallRef creation) {
  std::vector<ObjectId> ids;
  const VkPipelineLibraryCreateInfoKHR* linked = nullptr;
  if (const auto* graphics = creation.as<args::vkCreateGraphicsPipelines>();
      graphics && graphics->createInfoCount > 0) {
    linked = find_in_chain<VkPipelineLibraryCreateInfoKHR>(graphics->pCreateInfos->pNext,
                                                           VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
  } else if (const auto* rays = creation.as<args::vkCreateRayTracingPipelinesKHR>();
             rays && rays->createInfoCount > 0) {
    linked = rays->pCreateInfos->pLibraryInfo;
  }
  if (linked == nullptr) return ids;
  for (VkPipeline library : items(linked->pLibraries, linked->libraryCount)) ids.push_back(id_in(library));
  return ids;
}

bool uses_device_addresses(ByteView code) {
  // Capabilities are the first instructions after the five words of the header, and take two words each.
  constexpr uint32_t op_capability = 2 << 16 | 17;
  constexpr uint32_t physical_storage_buffer_addresses = 5347;
  for (size_t at = 20; at + 8 <= code.size() && load<uint32_t>(&code[at]) == op_capability; at += 8) {
    if (load<uint32_t>(&code[at + 4]) == physical_storage_buffer_addresses) return true;
  }
  return false;
}

}  // namespace gpuwhy::vulkan
