#include "edit/creations.h"

#include "vulkan/codec/chain.h"
#include "vulkan/codec/encode.h"

namespace gpuwhy::edit {
namespace {

using namespace vulkan;

// What Vulkan ignores was left out when the call was first encoded, so all that is there counts.
class DecodedFacts : public Facts {
 public:
  ObjectId id_of(VkObjectType /*type*/, uint64_t handle) override { return ObjectId{handle}; }
  SubpassUse subpass_use(VkRenderPass /*pass*/, uint32_t /*subpass*/) override { return {true, true}; }
  void unknown_structure(VkStructureType /*tag*/) override {}
};

VkPipelineShaderStageCreateInfo& stage_in(CallRef creation, size_t index) {
  if (const auto* graphics = creation.as<args::vkCreateGraphicsPipelines>())
    return *writable(&graphics->pCreateInfos->pStages[index]);
  if (const auto* rays = creation.as<args::vkCreateRayTracingPipelinesKHR>())
    return *writable(&rays->pCreateInfos->pStages[index]);
  return *writable(&creation.get<args::vkCreateComputePipelines>().pCreateInfos->stage);
}

}  // namespace

void set_code(CallRef creation, size_t index, ByteView code, Arena& arena) {
  auto* words = static_cast<uint32_t*>(arena.allocate(code.size()));
  std::memcpy(words, code.data(), code.size());
  const auto fill = [&](const auto* info) {
    if (info == nullptr) return;
    writable(info)->codeSize = code.size();
    writable(info)->pCode = words;
  };
  if (const auto* module = creation.as<args::vkCreateShaderModule>()) return fill(module->pCreateInfo);
  if (const auto* objects = creation.as<args::vkCreateShadersEXT>()) {
    writable(objects->pCreateInfos)->codeType = VK_SHADER_CODE_TYPE_SPIRV_EXT;
    return fill(objects->pCreateInfos);
  }
  fill(find_in_chain<VkShaderModuleCreateInfo>(stage_in(creation, index).pNext,
                                               VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO));
}

void set_module(CallRef creation, size_t index, ObjectId module) {
  stage_in(creation, index).module = id_as<VkShaderModule>(module);
}

Bytes encoded(CallRef call) {
  DecodedFacts facts;
  WireWriter out;
  encode(call, facts, out);
  return {out.bytes().begin(), out.bytes().end()};
}

Bytes module_creation(ObjectId id, ByteView code) {
  VkShaderModuleCreateInfo info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO};
  auto* handle = id_as<VkShaderModule>(id);
  args::vkCreateShaderModule creation{.pCreateInfo = &info, .pShaderModule = &handle};
  Arena arena;
  set_code(creation, 0, code, arena);
  return encoded(creation);
}

}  // namespace gpuwhy::edit
