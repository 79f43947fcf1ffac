#include "measure/overdraw.h"

#include "measure/queries.h"

namespace gpuwhy::measure {
namespace {

using probe::Changes;

// The components of a pixel's counts.
constexpr uint32_t all_fragments = 0;
constexpr uint32_t sure_fragments = 1;      // shaded, and bound to pass
constexpr uint32_t doubtful_fragments = 2;  // shaded, and may still be rejected
constexpr uint64_t pixel_bytes = 16;

enum class Testing : uint8_t {
  unshaded,
  early,
  early_then_kills,  // so depth is tested first and written last
  late,
};

Result<Testing> testing_of(const probe::DrawSetup& setup, analysis::Programs& programs) {
  const analysis::Stage* stage = probe::stage_of(*setup.program, VK_SHADER_STAGE_FRAGMENT_BIT);
  if (stage == nullptr || setup.state.rasterizer_discard) return Testing::unshaded;
  const spirv::Shader shader = TRY(programs.shader_of(*stage));
  const probe::ShaderEditor view(shader);
  const bool kills = setup.state.alpha_to_coverage || view.writes(spv::BuiltIn::SampleMask) ||
                     std::ranges::any_of(shader.binary().instructions(), [](const spirv::Instruction& one) {
                       return one.op == spv::Op::OpKill || one.op == spv::Op::OpTerminateInvocation ||
                              one.op == spv::Op::OpDemoteToHelperInvocation;
                     });
  if (view.has_mode(spv::ExecutionMode::EarlyFragmentTests)) return Testing::early;
  if (view.has_mode(spv::ExecutionMode::DepthReplacing) || view.writes(spv::BuiltIn::FragStencilRefEXT) ||
      probe::writes_memory(*stage))
    return Testing::late;
  return kills ? Testing::early_then_kills : Testing::early;
}

Changes counted_as(uint32_t component, bool early_tests, Changes changes = Changes::none()) {
  changes.fragment = Changes::Fragment::counts;
  changes.counting = {component, early_tests};
  return changes;
}

}  // namespace

Result<void> OverdrawMeter::make_room(const Schedule& schedule) {
  if (experiment_) return {};
  const replay::Device& device = replayer_.device();
  if (!device.probe_features().addresses || !device.probe_features().fragment_stores) {
    return fail(
        "{} lacks buffer device addresses or stores from fragment shaders, which counting fragments needs; "
        "choose another device with --gpu",
        device.name());
  }
  const replay::Survey& survey = *TRY(replayer_.survey());
  uint64_t pixels = 0;
  for (const Item& item : schedule.items) {
    const replay::SurveyedPass* pass =
        item.activity == Activity::group ? survey.pass_cut_at(std::to_underlying(item.id)) : nullptr;
    if (pass == nullptr) continue;
    const VkRect2D& area = pass->begun.pass()->area;
    pixels = std::max(pixels, uint64_t{area.offset.x + area.extent.width} * (area.offset.y + area.extent.height));
  }
  counts_ = TRY(vulkan::AddressedBuffer::create(device.gpu(), owner_, (pixels + 1) * pixel_bytes));
  experiment_.emplace(replayer_, counts_.address);
  return {};
}

Result<void> OverdrawMeter::count_shaded(const capture::Pass& pass, uint32_t views, Overdraw& result,
                                         double& survivors) {
  Queries queries(replayer_);
  TRY(queries.create({.queryType = VK_QUERY_TYPE_OCCLUSION}, experiment_->draws().size() * views));
  TRY(queries.reset());
  ProgramQueries others(replayer_);
  bool can_query = replayer_.device().probe_features().exact_counts;
  std::vector<uint32_t> samples;  // of each draw that was asked about
  std::map<const probe::DrawSetup*, Testing> known;
  analysis::Programs& programs = probe::Prober::of(replayer_).catalog().programs;

  TRY(replayer_.detour(pass.first_event, pass.last_event,
                       [&](const capture::Step& step, const replay::Redraw::Draw& record) -> Result<void> {
                         if (TRY(others.leaves_out(step))) return {};
                         const probe::PlannedDraw* draw = experiment_->draw_at(step.id);
                         if (draw == nullptr) return record();
                         const probe::DrawSetup& setup = *draw->setup;
                         if (!known.contains(&setup)) known[&setup] = TRY(testing_of(setup, programs));
                         const Testing testing = known[&setup];
                         if (testing == Testing::early_then_kills) {
                           // Early tests would write the depth of what it discards, so a draw that writes nothing does
                           // the counting.
                           Changes quiet = Changes::none();
                           quiet.writes = quiet.alpha_to_coverage = false;
                           quiet.empty_shader = true;
                           TRY(experiment_->bind(*draw, counted_as(doubtful_fragments, true, quiet)));
                           TRY(record());
                           TRY(replayer_.restate());
                           result.is_exact &= !setup.state.depth_write;
                         }
                         TRY(experiment_->bind(*draw, testing == Testing::early  ? counted_as(sure_fragments, true)
                                                      : testing == Testing::late ? counted_as(doubtful_fragments, false)
                                                                                 : Changes::none()));
                         if (testing <= Testing::early) return record();
                         can_query &= !others.any_is_open();
                         if (!can_query) return record();
                         result.is_exact &= setup.state.samples == 1;
                         samples.push_back(setup.state.samples);
                         const uint32_t query = queries.begin(views, VK_QUERY_CONTROL_PRECISE_BIT);
                         Result<void> drawn = record();
                         queries.end(query);
                         return drawn;
                       }));
  survivors = can_query ? 0 : capture::not_measured;
  for (size_t slot = 0; const uint64_t passed : TRY(queries.results()))
    survivors += static_cast<double>(passed) / samples[slot++ / views];
  return {};
}

Result<void> OverdrawMeter::read_counts(Overdraw& result, uint64_t& in_doubt) {
  const uint64_t pixels = uint64_t{result.width} * result.height;
  result.shaded_map.resize(pixels);
  result.rasterized_map.resize(pixels);
  const uint64_t start = counts_.offset + pixel_bytes;
  replayer_.transfer().batch().barrier();
  TRY(replayer_.transfer().read(
      counts_.buffer, {start, start + pixels * pixel_bytes}, [&](uint64_t offset, ByteView bytes) -> Result<void> {
        for (size_t at = 0; at < bytes.size(); at += sizeof(uint32_t)) {
          const uint64_t pixel = (offset - start + at) / pixel_bytes;
          const uint64_t component = (offset - start + at) % pixel_bytes / sizeof(uint32_t);
          const auto count = load<uint32_t>(&bytes[at]);
          (component == all_fragments ? result.rasterized_map : result.shaded_map)[pixel] += count;
          if (component == doubtful_fragments) in_doubt += count;
        }
        return {};
      }));
  return replayer_.transfer().flush();
}

Result<Overdraw> OverdrawMeter::measure(const Schedule& schedule, const capture::Pass& pass) {
  TRY(make_room(schedule));
  TRY(experiment_->enter(pass.first_event));
  if (experiment_->draws().empty()) return Overdraw{.width = pass.width, .height = pass.height, .rejected = 0};
  const probe::PassShape& shape = experiment_->draws()[0].setup->pass;
  Overdraw result{.width = shape.area.offset.x + shape.area.extent.width,
                  .height = shape.area.offset.y + shape.area.extent.height,
                  .layers = shape.view_mask != 0 ? std::popcount(shape.view_mask) : shape.layers};

  vulkan::Batch& batch = replayer_.transfer().batch();
  batch.barrier();
  batch.gpu().vk->vkCmdFillBuffer(batch.commands(), counts_.buffer, counts_.offset, pixel_bytes, result.width);
  batch.gpu().vk->vkCmdFillBuffer(batch.commands(), counts_.buffer, counts_.offset + pixel_bytes,
                                  uint64_t{result.width} * result.height * pixel_bytes, 0);
  batch.barrier();
  TRY(replayer_.transfer().flush());
  const Changes untested{.empty_shader = true, .culling = true, .sample_mask = true};
  TRY(replayer_.detour(pass.first_event, pass.last_event,
                       experiment_->changing(counted_as(all_fragments, false, untested))));
  double survivors = 0;
  TRY(count_shaded(pass, schedule.between(pass.first_event, pass.last_event)[0].views, result, survivors));
  uint64_t in_doubt = 0;
  TRY(read_counts(result, in_doubt));

  if (!std::isnan(survivors)) result.rejected = std::llround(std::max(0.0, static_cast<double>(in_doubt) - survivors));
  for (size_t pixel = 0; const uint32_t count : result.shaded_map) {
    result.shaded += count;
    result.rasterized += result.rasterized_map[pixel];
    result.covered += std::min(count, result.layers);
    if (count > result.most) {
      result.most = count;
      result.most_at = {static_cast<int32_t>(pixel % result.width), static_cast<int32_t>(pixel / result.width)};
    }
    ++pixel;
  }
  return result;
}

}  // namespace gpuwhy::measure
