#include "probe/debug_run.h"

#include <ranges>

#include "base/text.h"
#include "probe/prober.h"
#include "probe/thread_search.h"
#include "probe/writers.h"

namespace gpuwhy::probe {
namespace {

using capture::EventId;
using interpreter::Invocation;

constexpr size_t most_listed = 8;
constexpr const char* not_run_again = "the GPU crashed or hung in this command, so it is not run there again";

Subject with_options(Subject subject, const Invocation& how) {
  subject.invocation.most_instructions = how.most_instructions;
  subject.invocation.most_steps = how.most_steps;
  subject.invocation.watch = how.watch;
  subject.invocation.every_instruction = how.every_instruction;
  return subject;
}

std::unexpected<Error> not_covered(replay::Replayer& replayer, EventId last, const replay::PictureRequest& spot,
                                   EventId draw) {
  const std::string cause =
      std::format("draw {} does not cover pixel {},{}", std::to_underlying(draw), spot.pixel->x, spot.pixel->y);
  const std::optional<Write> write = last_writer(replayer, {spot}, last).value_or(std::nullopt);
  if (write && write->row().fragment)
    return fail("{}; the last draw that wrote it is --event {}", cause, std::to_underlying(write->row().event));
  return fail("{}; see where it draws with `gpuwhy explain --event {}`", cause, std::to_underlying(draw));
}

Result<Fragment> choose(const std::vector<Fragment>& all, const FragmentChoice& choice) {
  const Fragment* best = nullptr;
  const auto merit = [](const Fragment& one) { return std::pair(one.wrote, one.shader_ran); };
  for (const Fragment& one : all) {
    const bool fits =
        choice.ordinal.value_or(one.ordinal) == one.ordinal && (!choice.primitive || choice.primitive == one.primitive);
    if (fits && (best == nullptr || merit(one) >= merit(*best))) best = &one;
  }
  if (best != nullptr) return *best;
  const auto flags = all | std::views::take(most_listed) | std::views::transform([](const Fragment& one) {
                       return std::format("--fragment {}{}", one.ordinal,
                                          one.primitive ? std::format(" (primitive {})", *one.primitive) : "");
                     });
  return fail("the draw has no such fragment at this pixel; give {}{}", joined(flags, " or "),
              all.size() > most_listed ? ", ..." : "");
}

// Listing a draw's fragments runs its shader on the device, which an endless loop would hang. Getting inputs does not.
Result<std::optional<Subject>> unlisted_fragment(ShaderRunner& runner, const replay::PictureRequest& spot,
                                                 uint32_t ordinal) {
  const std::shared_ptr<const DrawSetup> setup = TRY(Prober::of(runner.replayer()).draw(runner.work().event)).setup;
  const DrawTarget* target = setup->target_at(spot);
  const std::optional<uint32_t> layer = target != nullptr ? setup->pass.layer_of(*target, spot) : std::nullopt;
  if (!layer) return std::nullopt;
  Result<Subject> subject = fragment_subject(runner, *spot.pixel, *layer, ordinal);
  return subject ? std::optional(*std::move(subject)) : std::nullopt;
}

Result<DebugRun> run_thread(std::unique_ptr<ShaderRunner> runner, const Thread& thread, const Invocation& how) {
  const Subject subject = with_options(TRY(thread_subject(*runner, TRY(Grid::of(*runner)), thread)), how);
  DebugRun run{.runner = std::move(runner), .thread = thread};
  run.outcome = TRY(run.runner->run(subject));
  const bool is_suspect = TRY(run.runner->replayer().capture().is_suspect(run.runner->work().event));
  run.comparison =
      is_suspect ? GpuComparison{.why = not_run_again} : TRY(compare_thread(*run.runner, subject, run.outcome));
  return run;
}

}  // namespace

Result<DebugRun> debug_pixel(replay::Replayer& replayer, EventId work, const replay::PictureRequest& spot,
                             const FragmentChoice& choice, const Invocation& how) {
  if (TRY(replayer.capture().event(work)).kind == capture::Kind::dispatch) {
    std::unique_ptr<ShaderRunner> runner = TRY(ShaderRunner::open(replayer, work, VK_SHADER_STAGE_COMPUTE_BIT));
    const std::optional<FoundThread> found = TRY(find_thread(*runner, {spot}));
    if (!found) {
      return fail("no thread of dispatch {} was found that stores to {},{}; choose one with --thread",
                  std::to_underlying(work), spot.pixel->x, spot.pixel->y);
    }
    DebugRun run = TRY(run_thread(std::move(runner), found->thread, how));
    run.pixel = spot.pixel;
    return run;
  }
  DebugRun run{.runner = TRY(ShaderRunner::open(replayer, work, VK_SHADER_STAGE_FRAGMENT_BIT)), .pixel = spot.pixel};
  if (TRY(replayer.capture().is_suspect(work))) {
    const std::optional<Subject> subject = TRY(unlisted_fragment(*run.runner, spot, choice.ordinal.value_or(0)));
    if (!subject) return not_covered(replayer, before(work), spot, work);
    run.outcome = TRY(run.runner->run(with_options(*subject, how)));
    run.comparison.why = not_run_again;
    return run;
  }
  if (const std::optional<Subject> first = TRY(unlisted_fragment(*run.runner, spot, 0)))
    TRY(run.runner->run_untraced(with_options(*first, how)));
  const DrawFragments drawn = TRY(draw_fragments(replayer, work, spot));
  if (drawn.fragments.empty()) return not_covered(replayer, work, spot, work);
  run.fragments = drawn.fragments.size();
  run.fragment = TRY(choose(drawn.fragments, choice));
  const Subject subject =
      with_options(TRY(fragment_subject(*run.runner, *spot.pixel, drawn.layer, run.fragment->ordinal)), how);
  run.outcome = TRY(run.runner->run(subject));
  run.comparison = TRY(compare_fragment(*run.runner, subject, run.outcome, *run.fragment));
  return run;
}

Result<DebugRun> debug_last_writer(replay::Replayer& replayer, EventId last, const replay::PictureRequest& spot,
                                   const FragmentChoice& choice, const Invocation& how) {
  std::optional<Write> write = TRY(last_writer(replayer, {spot}, last));
  while (write && write->source && write->source->texel)
    write = TRY(last_writer(replayer, *write->source, before(write->row().event)));
  if (write && (write->row().fragment || write->row().kind == HistoryRow::Kind::storage))
    return debug_pixel(replayer, write->row().event, *write->site.texel, choice, how);
  return fail("no shader wrote pixel {},{}{}; find a draw that covers it with `gpuwhy history`, and give its --event",
              spot.pixel->x, spot.pixel->y,
              write ? std::format(" after the {} at event {}", name_of(write->row().kind),
                                  std::to_underlying(write->row().event))
                    : "");
}

Result<DebugRun> debug_vertex(replay::Replayer& replayer, EventId draw, const VertexNumber& number,
                              const Invocation& how) {
  DebugRun run{.runner = TRY(ShaderRunner::open(replayer, draw, VK_SHADER_STAGE_VERTEX_BIT))};
  VertexFetch fetch = TRY(VertexFetch::open(replayer, run.runner->work()));
  const VertexSubject vertex = TRY(vertex_subject(*run.runner, fetch, number));
  const Subject subject = with_options(vertex.subject, how);
  run.vertex = vertex.choice;
  run.outcome = TRY(run.runner->run(subject));
  if (TRY(replayer.capture().is_suspect(draw))) {
    run.comparison.why = not_run_again;
    return run;
  }
  const Result<std::optional<ShaderValues>> gpu = vertex_outputs(replayer, draw, vertex.choice);
  if (!gpu && !replayer.is_sound()) return std::unexpected(gpu.error());
  if (gpu && *gpu) {
    run.comparison = TRY(compare_vertex(*run.runner, subject, run.outcome, **gpu));
  } else {
    run.comparison.why = gpu ? "the device ran no shader for this vertex" : gpu.error().message;
  }
  return run;
}

Result<DebugRun> debug_thread(replay::Replayer& replayer, EventId dispatch, const Thread& thread,
                              const Invocation& how) {
  return run_thread(TRY(ShaderRunner::open(replayer, dispatch, VK_SHADER_STAGE_COMPUTE_BIT)), thread, how);
}

}  // namespace gpuwhy::probe
