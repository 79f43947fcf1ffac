#include "measure/pipelines.h"

#include "probe/pipeline_parts.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::measure {
namespace {

void add_flags(auto& info, VkPipelineCreateFlags flags) {
  info.flags |= flags;
  if (const auto* wide = vulkan::find_in_chain<VkPipelineCreateFlags2CreateInfo>(
          info.pNext, VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO)) {
    vulkan::writable(wide)->flags |= flags;
  }
}

}  // namespace

Result<VkPipeline> remake_pipeline(replay::Replayer& replayer, vulkan::Owner& owner, const analysis::Program& program,
                                   VkPipelineCreateFlags flags, std::span<const uint32_t> compute_code) {
  const vulkan::Gpu& gpu = replayer.device().gpu();
  Arena arena;
  VkPipeline made = VK_NULL_HANDLE;
  const vulkan::CallRef creation = TRY(replayer.objects().creation_of(program.pipeline, arena));
  if (const auto* compute = creation.as<vulkan::args::vkCreateComputePipelines>()) {
    VkComputePipelineCreateInfo info = *compute->pCreateInfos;
    add_flags(info, flags);
    if (!compute_code.empty()) {
      vulkan::remove_from_chain(&info.stage, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
      info.stage.module = TRY(owner.create(
          gpu.vk->vkCreateShaderModule, gpu.vk->vkDestroyShaderModule,
          {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, compute_code.size_bytes(), compute_code.data()},
          "vkCreateShaderModule"));
    }
    TRY(vulkan::check(gpu.vk->vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &info, nullptr, &made),
                      "vkCreateComputePipelines"));
  } else {
    probe::WholePipeline whole = TRY(probe::whole_pipeline(replayer.objects(), program, arena));
    add_flags(whole.info, flags);
    TRY(vulkan::check(
        gpu.vk->vkCreateGraphicsPipelines(gpu.device, VK_NULL_HANDLE, 1, whole.finish(arena), nullptr, &made),
        "vkCreateGraphicsPipelines"));
  }
  owner.adopt(made, gpu.vk->vkDestroyPipeline);
  return made;
}

Result<std::function<void()>> with_compute_code(replay::Replayer& replayer, vulkan::Owner& owner,
                                                const analysis::Program& program, std::span<const uint32_t> code) {
  vulkan::Batch& batch = replayer.transfer().batch();
  const vulkan::Gpu& gpu = batch.gpu();
  if (program.pipeline != vulkan::ObjectId::none) {
    VkPipeline pipeline = TRY(remake_pipeline(replayer, owner, program, 0, code));
    return [&batch, pipeline] {
      batch.gpu().vk->vkCmdBindPipeline(batch.commands(), VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    };
  }
  Arena arena;
  const vulkan::CallRef creation = TRY(replayer.objects().creation_of(program.stages.at(0).object, arena));
  VkShaderCreateInfoEXT info = *creation.get<vulkan::args::vkCreateShadersEXT>().pCreateInfos;
  info.codeSize = code.size_bytes();
  info.pCode = code.data();
  VkShaderEXT shader = VK_NULL_HANDLE;
  TRY(vulkan::check(gpu.vk->vkCreateShadersEXT(gpu.device, 1, &info, nullptr, &shader), "vkCreateShadersEXT"));
  owner.adopt(shader, gpu.vk->vkDestroyShaderEXT);
  return [&batch, shader] {
    const VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
    batch.gpu().vk->vkCmdBindShadersEXT(batch.commands(), 1, &stage, &shader);
  };
}

}  // namespace gpuwhy::measure
