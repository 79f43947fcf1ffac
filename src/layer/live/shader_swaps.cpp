#include "layer/live/shader_swaps.h"

#include "base/text.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

// What to bind for a handle, with the id that the handle had then. Never destroyed, like the other tables.
HandleTable<const Object, 8>& bound_instead() {
  static auto* const table = new HandleTable<const Object, 8>;
  return *table;
}

Result<VkPipelineShaderStageCreateInfo*> stage_at(CallRef creation, uint64_t index) {
  if (const auto* compute = creation.as<args::vkCreateComputePipelines>())
    return writable(&compute->pCreateInfos->stage);
  const auto* graphics = creation.as<args::vkCreateGraphicsPipelines>();
  if (graphics != nullptr && index < graphics->pCreateInfos->stageCount)
    return writable(&graphics->pCreateInfos->pStages[index]);
  return fail(
      "only graphics and compute pipelines can be changed as they run; capture a frame, and use `gpuwhy replace`");
}

}  // namespace

ShaderSwaps::~ShaderSwaps() {
  for (const auto& [id, line] : lines_) {
    bound_instead().erase(VK_OBJECT_TYPE_PIPELINE, line.original->handle);
    for (const auto& one : line.stand_ins) bound_instead().erase(VK_OBJECT_TYPE_PIPELINE, one->handle);
  }
}

VkPipeline ShaderSwaps::pipeline_for(const Device& device, VkPipeline bound) {
  const auto [instead, id] = bound_instead().find(VK_OBJECT_TYPE_PIPELINE, handle_value(bound));
  return instead != nullptr && id == device.id_of(VK_OBJECT_TYPE_PIPELINE, bound) ? instead->as<VkPipeline>() : bound;
}

Result<uint64_t> ShaderSwaps::apply(std::vector<Swap> swaps) {
  std::set<ObjectId> changed;
  for (const Swap& swap : swaps) changed.insert(swap.pipelines.begin(), swap.pipelines.end());
  Remaker remaker(device_, own_, changed, [&](ObjectId id, CallRef creation) -> Result<void> {
    for (const Swap& swap : swaps) {
      for (const feed::StagePlace& place : swap.stages) {
        if (place.pipeline != id) continue;
        VkPipelineShaderStageCreateInfo* stage = TRY(stage_at(creation, place.index));
        remove_from_chain(stage, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
        stage->module = swap.module;
      }
    }
    return {};
  });
  std::map<ObjectId, Line> made;
  for (const ObjectId id : changed) {
    const std::shared_ptr<Object> original = find_object(device_, id);
    if (original && original->alive) made[id] = {original, {TRY(remaker.object_for(id))}};
  }

  swaps_ = std::move(swaps);
  for (const auto& [id, line] : made) {
    lines_[id].original = line.original;
    lines_[id].stand_ins.push_back(line.stand_ins.front());
  }
  const std::scoped_lock lock(device_.mutex);
  for (const auto& [id, line] : lines_) {
    // Its handle may be another pipeline's by now.
    if (!line.original->alive) continue;
    const Object* wanted = made.contains(id) ? line.stand_ins.back().get() : line.original.get();
    const auto lead_there = [&](const Object& from) {
      bound_instead().erase(VK_OBJECT_TYPE_PIPELINE, from.handle);
      if (&from != wanted) bound_instead().insert(VK_OBJECT_TYPE_PIPELINE, from.handle, {wanted, from.id});
    };
    lead_there(*line.original);
    for (const auto& one : line.stand_ins) lead_there(*one);
  }
  // The copies so far may still be running, so they are left to their pools.
  earlier_.clear();
  for (const auto& [id, commands] : device_.command_buffers) earlier_[id] = {commands->generation};
  return made.size();
}

Result<feed::Reply> ShaderSwaps::replace(const feed::Question& question) {
  std::vector<uint32_t> words(question.code.size() / sizeof(uint32_t));
  const VkShaderModuleCreateInfo info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                      std::span(words).size_bytes(), words.data()};
  std::memcpy(words.data(), question.code.data(), info.codeSize);
  VkShaderModule module = VK_NULL_HANDLE;
  args::vkCreateShaderModule creation{.pCreateInfo = &info, .pShaderModule = &module};
  TRY(own_.create(creation));

  std::vector<Swap> swaps = swaps_;
  for (Swap& swap : swaps)
    std::erase_if(swap.stages, [&](const auto& place) { return std::ranges::contains(question.stages, place); });
  std::erase_if(swaps, [](const Swap& swap) { return swap.stages.empty(); });
  swaps.push_back({question.name, question.stages, question.pipelines, module});
  TRY(apply(std::move(swaps)));
  feed::Reply reply;
  for (const ObjectId id : question.pipelines) reply.pipelines += lines_.contains(id) ? 1 : 0;
  return reply;
}

Result<feed::Reply> ShaderSwaps::restore(const std::string& name) {
  feed::Reply reply;
  std::vector<Swap> kept;
  std::vector<std::string> others;
  for (const Swap& swap : swaps_) {
    const bool goes = name.empty() || swap.name == name;
    (goes ? reply.restored : others).push_back(swap.name);
    if (!goes) kept.push_back(swap);
  }
  if (reply.restored.empty() && !others.empty())
    return fail("`{}` has not been replaced; give one of: {}", name, joined(others, ", "));
  if (!reply.restored.empty()) TRY(apply(std::move(kept)));
  return reply;
}

bool ShaderSwaps::binds_changed_pipeline(const CommandBuffer& commands) const {
  Arena arena;
  for (WireReader in(commands.calls.bytes()); !in.at_end(); arena.reset()) {
    const Result<CallRef> call = decode(in, arena);
    if (!call) return false;
    const auto* bind = call->as<args::vkCmdBindPipeline>();
    const std::shared_ptr<Object> bound = bind != nullptr ? find_object(device_, id_in(bind->pipeline)) : nullptr;
    if (bound && pipeline_for(device_, bound->as<VkPipeline>()) != bound->as<VkPipeline>()) return true;
  }
  return false;
}

Result<void> ShaderSwaps::record_copy(const CommandBuffer& commands, uint32_t family, Earlier& earlier) {
  VkCommandPool& pool = pools_[family];
  if (pool == VK_NULL_HANDLE) {
    const VkCommandPoolCreateInfo info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, family};
    args::vkCreateCommandPool creation{.pCreateInfo = &info, .pCommandPool = &pool};
    TRY(own_.create(creation));
  }
  VkCommandBuffer copy = VK_NULL_HANDLE;
  const VkCommandBufferAllocateInfo wanted{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                           VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  args::vkAllocateCommandBuffers allocation{.pAllocateInfo = &wanted, .pCommandBuffers = &copy};
  call_as_program(device_, allocation);
  TRY(check(allocation.result, "vkAllocateCommandBuffers"));
  device_.gpu.set_loader_data(device_.gpu.device, copy);

  const VkCommandBufferBeginInfo how{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
  args::vkBeginCommandBuffer begin{.pBeginInfo = &how};
  record_as_program(device_, copy, begin);
  TRY(check(begin.result, "vkBeginCommandBuffer"));
  Remaker remaker(device_, own_);
  Arena arena;
  for (WireReader in(commands.calls.bytes()); !in.at_end(); arena.reset()) {
    const CallRef call = TRY(remaker.decode(in, arena));
    // Running it in the copy could make the program's own command buffer invalid.
    if (call.call() == Call::vkCmdExecuteCommands) return fail("it runs secondaries");
    record_as_program(device_, copy, call);
  }
  TRY(check(device_.next.vkEndCommandBuffer(copy), "vkEndCommandBuffer"));
  std::tie(earlier.pool, earlier.copy) = std::pair(pool, copy);
  return {};
}

VkCommandBuffer ShaderSwaps::commands_for(VkCommandBuffer submitted, uint32_t family) {
  const CommandBuffer* commands = CommandBuffer::of(submitted);
  const auto found = commands != nullptr ? earlier_.find(commands->id) : earlier_.end();
  if (found == earlier_.end()) return submitted;
  Earlier& earlier = found->second;
  if (earlier.generation != commands->generation) {
    // The program has waited for it, in order to record its own again.
    args::vkFreeCommandBuffers freeing{VK_NULL_HANDLE, earlier.pool, 1, &earlier.copy};
    if (earlier.copy != VK_NULL_HANDLE) call_as_program(device_, freeing);
    earlier_.erase(found);
    return submitted;
  }
  if (!std::exchange(earlier.is_examined, true) && binds_changed_pipeline(*commands) &&
      !record_copy(*commands, family, earlier))
    std::fputs("gpuwhy: a command buffer keeps its shaders until the program records it again\n", stderr);
  return earlier.copy != VK_NULL_HANDLE ? earlier.copy : submitted;
}

}  // namespace gpuwhy::layer
