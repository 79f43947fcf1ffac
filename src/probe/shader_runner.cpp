#include "probe/shader_runner.h"

#include <ranges>

#include "base/text.h"
#include "spirv/sources.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;

// The size that the program has asked for, if it has.
std::optional<uint32_t> required_subgroup_size(analysis::WorkState& work, const analysis::Stage& stage) {
  Arena arena;
  const std::optional<CallRef> creation = work.catalog.objects.creation(stage.creator, arena);
  if (!creation) return std::nullopt;
  const void* chain = nullptr;
  if (const auto* compute = creation->as<args::vkCreateComputePipelines>(); compute && compute->createInfoCount == 1)
    chain = compute->pCreateInfos->stage.pNext;
  if (const auto* object = creation->as<args::vkCreateShadersEXT>(); object && object->createInfoCount == 1)
    chain = object->pCreateInfos->pNext;
  const auto* required = find_in_chain<VkPipelineShaderStageRequiredSubgroupSizeCreateInfo>(
      chain, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO);
  return required != nullptr ? std::optional(required->requiredSubgroupSize) : std::nullopt;
}

}  // namespace

ShaderRunner::ShaderRunner(replay::Replayer& replayer, std::unique_ptr<analysis::WorkState> work,
                           const analysis::Stage& stage, interpreter::Program program)
    : replayer_(replayer),
      work_(std::move(work)),
      stage_(stage),
      program_(std::move(program)),
      host_(replayer, *work_, stage.bit),
      subgroup_size_(required_subgroup_size(*work_, stage).value_or(replayer.device().subgroup_size())) {}

Result<std::unique_ptr<ShaderRunner>> ShaderRunner::open(replay::Replayer& replayer, capture::EventId event,
                                                         VkShaderStageFlagBits stage) {
  std::unique_ptr<analysis::WorkState> work = TRY(analysis::WorkState::at(replayer.capture(), event));
  const std::vector<analysis::Stage>& stages = work->program->stages;
  const auto found = std::ranges::find(stages, stage, &analysis::Stage::bit);
  if (found == stages.end()) {
    return fail("event {} has no {} shader (it has: {}); only vertex, fragment and compute shaders can be run",
                std::to_underlying(event),
                stage == VK_SHADER_STAGE_VERTEX_BIT     ? "vertex"
                : stage == VK_SHADER_STAGE_FRAGMENT_BIT ? "fragment"
                                                        : "compute",
                joined(stages | std::views::transform(&analysis::Stage::name), ", "));
  }
  const Result<spirv::Shader> shader = work->catalog.programs.shader_of(*found);
  if (!shader) return fail("the {} shader cannot be read: {}", found->name, shader.error().message);
  const std::span<const uint32_t> words = shader->binary().words();
  const ByteView code(reinterpret_cast<const uint8_t*>(words.data()), words.size_bytes());
  interpreter::Program program =
      TRY(interpreter::Program::load(code, found->name, found->entry_point, found->specialization));
  std::unique_ptr<ShaderRunner> runner(new ShaderRunner(replayer, std::move(work), *found, std::move(program)));
  for (const spirv::Source& source : TRY(spirv::reflect(code)).sources) {
    if (!source.text.empty()) runner->lines_[source.file] = spirv::numbered_lines(source.text);
  }
  return runner;
}

Result<interpreter::Outcome> ShaderRunner::run(const Subject& subject, Alteration alteration) {
  lane_ = subject.invocation.lane;
  host_.begin(subject.inputs, std::move(alteration));
  return program_.run(subject.invocation, host_);
}

Result<interpreter::Outcome> ShaderRunner::run_untraced(Subject subject, Alteration alteration) {
  subject.invocation.most_steps = 0;
  return run(subject, std::move(alteration));
}

Result<bool> ShaderRunner::is_skipped() {
  const auto& condition = work_->state.condition();
  if (!condition) return false;
  std::array<uint8_t, 4> predicate{};
  TRY(host_.contents().read(id_in(condition->buffer), condition->offset, predicate));
  const bool inverted = (condition->flags & VK_CONDITIONAL_RENDERING_INVERTED_BIT_EXT) != 0;
  return (load<uint32_t>(predicate.data()) == 0) != inverted;
}

std::string ShaderRunner::source_at(const interpreter::Place& place) const {
  const auto file = lines_.find(place.file);
  if (file == lines_.end()) return "";
  const auto line = file->second.find(place.line);
  return line != file->second.end() ? std::string(trimmed(line->second)) : "";
}

}  // namespace gpuwhy::probe
