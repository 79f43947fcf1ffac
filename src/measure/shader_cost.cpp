#include "measure/shader_cost.h"

#include <ranges>

#include "analysis/work_state.h"
#include "base/text.h"
#include "interpreter/debug_info.h"
#include "measure/experiment.h"
#include "measure/pipelines.h"
#include "spirv/sources.h"
#include "spirv/statements.h"

namespace gpuwhy::measure {
namespace {

// Each costs a compilation and several runs.
constexpr size_t most_statements = 400;
constexpr uint32_t statements_between_checks = 8;
// Of the work's time. Two compilations of much the same code differ by about this.
constexpr double least_noise = 0.02;

class Describer {
 public:
  explicit Describer(const spirv::Shader& shader) : code_(shader.binary().instructions()) {
    interpreter::DebugInfo info(shader);
    for (const spirv::Instruction& one : code_) {
      info.advance(one);
      positions_.push_back(info.position());
    }
    for (const spirv::Source& source : spirv::embedded_sources(shader.binary()))
      lines_[source.file].merge(spirv::numbered_lines(source.text));
  }

  [[nodiscard]] StatementCost at(size_t first, size_t last) const {
    const interpreter::Position& position = positions_[first];
    StatementCost cost{std::string(position.file), position.line, std::string(position.function)};
    if (cost.line == 0) cost.text = std::format("%{} to %{}", code_[first][1], code_[last][1]);
    const auto file = lines_.find(cost.file);
    if (file != lines_.end() && file->second.contains(cost.line)) cost.text = trimmed(file->second.at(cost.line));
    return cost;
  }

 private:
  std::span<const spirv::Instruction> code_;
  std::vector<interpreter::Position> positions_;
  std::map<std::string, std::map<uint32_t, std::string>> lines_;  // by file
};

Result<const analysis::Stage*> choose_stage(const analysis::Program& program, EventId event,
                                            const std::optional<std::string>& name) {
  if (program.has_stage(VK_SHADER_STAGE_RAYGEN_BIT_KHR) || program.stages.empty())
    return fail("event {} traces rays, whose shaders cannot be measured; choose a draw or a dispatch",
                std::to_underlying(event));
  const analysis::Stage* fragment = probe::stage_of(program, VK_SHADER_STAGE_FRAGMENT_BIT);
  if (!name) return fragment != nullptr ? fragment : &program.stages[0];
  const auto found = std::ranges::find(program.stages, *name, &analysis::Stage::name);
  if (found != program.stages.end()) return &*found;
  return fail("event {} has no {} shader; choose one of: {}", std::to_underlying(event), *name,
              joined(program.stages | std::views::transform(&analysis::Stage::name), ", "));
}

}  // namespace

Result<ShaderCost> shader_cost(replay::Replayer& replayer, const Schedule& schedule, EventId event,
                               const std::optional<std::string>& stage_name, uint32_t repeats) {
  const std::unique_ptr<analysis::WorkState> work = TRY(analysis::WorkState::at(replayer.capture(), event));
  const analysis::Stage& stage = *TRY(choose_stage(*work->program, event, stage_name));
  const spirv::Shader shader = TRY(work->catalog.programs.shader_of(stage));
  const spirv::Statements statements(shader);
  const bool computes = stage.bit == VK_SHADER_STAGE_COMPUTE_BIT;

  const auto time_without = [&](std::optional<uint32_t> statement) -> Result<Spread> {
    Stopwatch stopwatch(replayer, schedule);
    if (computes) {
      vulkan::Owner owner(replayer.device().gpu());
      const std::function<void()> bind = TRY(with_compute_code(
          replayer, owner, *work->program, statement ? statements.without(*statement) : shader.binary().words()));
      return stopwatch.time(event, event, repeats, [&](const capture::Step&, const replay::Redraw::Draw& record) {
        bind();
        return record();
      });
    }
    Experiment experiment(replayer);
    TRY(experiment.enter(event));
    probe::Changes changes = probe::Changes::none();
    if (statement) changes.without = {stage.bit, *statement};
    // Other positions would cover other pixels.
    return stopwatch.time(event, event, repeats,
                          experiment.changing(changes, stage.bit != VK_SHADER_STAGE_FRAGMENT_BIT));
  };

  ShaderCost cost{.stage = stage.name, .shader = stage.object, .time = TRY(time_without(std::nullopt))};
  const Describer describer(shader);
  const size_t count = std::min(statements.all().size(), most_statements);
  cost.left_out = statements.all().size() - count;
  std::map<size_t, StatementCost> in_order;
  std::vector<std::pair<size_t, double>> times;
  // The whole shader is timed again now and then, which shows how far the machine drifts meanwhile.
  std::vector<Spread> whole{cost.time};
  for (uint32_t index = 0; index < count; ++index) {
    replayer.report_progress(std::format("measuring statement {} of {}", index + 1, count));
    const spirv::Statement& statement = statements.all()[index];
    StatementCost& one = in_order[statement.instructions[0]] =
        describer.at(statement.instructions[0], statement.instructions.back());
    std::tie(one.is_partial, one.steers, one.samples) =
        std::tie(statement.is_partial, statement.steers, statement.samples);
    times.emplace_back(statement.instructions[0], TRY(time_without(index)).least);
    if (index % statements_between_checks == 0) whole.push_back(TRY(time_without(std::nullopt)));
  }
  for (const size_t place : statements.fixed()) in_order[place] = describer.at(place, place);

  whole.push_back(TRY(time_without(std::nullopt)));
  std::ranges::sort(whole, {}, &Spread::least);
  cost.time = whole.front();
  const double slow = whole[whole.size() * 3 / 4].least;
  cost.noise_ms = std::max({slow - cost.time.least, cost.time.median - cost.time.least, least_noise * cost.time.least});
  for (const auto& [place, ms] : times) in_order[place].saved_ms = std::max(0.0, cost.time.least - ms);
  for (auto& [place, one] : in_order) cost.statements.push_back(std::move(one));
  return cost;
}

}  // namespace gpuwhy::measure
