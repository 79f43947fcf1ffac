#include "probe/prober.h"

#include <bit>

#include "analysis/uses.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;
using capture::EventId;

constexpr size_t most_planned_draws = 100'000;
// Nearly every report is within this, and so takes one wait for the device.
constexpr uint64_t first_read_bytes = 16 << 10;

// With the rest of each quad, whose lanes may read input attachments.
VkRect2D quads_around(const VkRect2D& scissor) {
  const VkOffset2D start{scissor.offset.x & ~1, scissor.offset.y & ~1};
  return {start,
          {static_cast<uint32_t>(round_up(scissor.offset.x - start.x + scissor.extent.width, 2)),
           static_cast<uint32_t>(round_up(scissor.offset.y - start.y + scissor.extent.height, 2))}};
}

}  // namespace

Prober::Prober(replay::Replayer& replayer)
    : replayer_(replayer),
      catalog_(replayer.capture()),
      owner_(replayer.device().gpu()),
      variants_(replayer, catalog_) {}

Result<std::shared_ptr<const PassPlan>> Prober::plan_of(const replay::SurveyedPass& pass) {
  if (const auto found = plans_.find(pass.first); found != plans_.end()) return found->second;
  if (planned_draws_ > most_planned_draws) {
    plans_.clear();
    planned_draws_ = 0;
  }
  PassPlan plan = TRY(PassPlan::read(catalog_, static_cast<EventId>(pass.first), static_cast<EventId>(pass.last)));
  planned_draws_ += plan.draws.size() + plan.writes.size();
  return plans_[pass.first] = std::make_shared<const PassPlan>(std::move(plan));
}

Result<PlannedDraw> Prober::draw(EventId event) {
  if (const replay::SurveyedPass* pass = TRY(replayer_.survey())->pass_cut_at(std::to_underlying(event) - 1)) {
    const std::shared_ptr<const PassPlan> plan = TRY(plan_of(*pass));
    const auto found = std::ranges::lower_bound(plan->draws, event, {}, &PlannedDraw::event);
    if (found != plan->draws.end() && found->event == event) return *found;
  }
  return fail("event {} is no draw with shaders inside a pass; choose one from `gpuwhy events FILE --kind draw`",
              std::to_underlying(event));
}

Result<const analysis::UseIndex*> Prober::uses() {
  if (!uses_) uses_ = TRY(analysis::find_uses(replayer_.capture()));
  return &*uses_;
}

Result<void> Prober::create_report(const Changes& changes) {
  const bool from_vertices = changes.vertex == Changes::Vertex::record;
  if (!from_vertices && changes.fragment < Changes::Fragment::marks) return {};
  const replay::ProbeFeatures& features = replayer_.device().probe_features();
  const bool stores = from_vertices ? features.vertex_stores : features.fragment_stores;
  const char* lacking = !features.addresses ? "buffer device addresses"
                        : !stores           ? "stores from graphics shaders"
                        : changes.fragment == Changes::Fragment::inputs && !features.quads ? "quad operations"
                                                                                           : nullptr;
  if (lacking != nullptr) {
    return fail("{} lacks {}, which examining a draw needs; choose another device with --gpu",
                replayer_.device().name(), lacking);
  }
  if (report_.address == 0) report_ = TRY(AddressedBuffer::create(replayer_.device().gpu(), owner_, report_bytes));
  return {};
}

Result<void> Prober::redraw(std::span<const PlannedDraw> draws, const Changes& changes, std::optional<VkRect2D> scissor,
                            const Around& around) {
  if (draws.empty()) return {};
  TRY(create_report(changes));
  replay::Redraw redraw{.last = draws.back().event};
  std::vector<const Variant*> variants;
  for (const DrawSetup* last = nullptr; const PlannedDraw& draw : draws) {
    const bool same = std::exchange(last, draw.setup.get()) == draw.setup.get();
    variants.push_back(same ? variants.back() : TRY(variants_.find(*draw.setup, changes, report_.address)));
    redraw.has_side_effects |= variants.back()->has_side_effects;
  }
  if (scissor) {
    const VkRect2D& area = draws[0].setup->pass.area;
    scissor = intersection(*scissor, area);
    if (scissor->extent.width != 0) redraw.area = intersection(quads_around(*scissor), area);
  }
  size_t next = 0;
  redraw.at_draw = [&](EventId event, const replay::Redraw::Draw& draw) -> Result<void> {
    if (next == draws.size() || draws[next].event != event) return {};
    const size_t index = next++;
    if (index == 0 || draws[index].run != draws[index - 1].run)
      variants_.bind(*variants[index], *draws[index].setup, scissor);
    return around(index, *variants[index], draw);
  };
  return replayer_.redraw(redraw);
}

Result<std::vector<uint64_t>> Prober::count(std::span<const PlannedDraw> draws, const Changes& changes,
                                            std::optional<VkRect2D> scissor, size_t together) {
  if (draws.empty()) return std::vector<uint64_t>();
  // A query lies within one subpass, and takes a slot for each view.
  std::vector<std::pair<uint32_t, uint32_t>> slots;  // first and count, by draw
  for (size_t index = 0, shared = 0; index < draws.size(); ++index) {
    const DrawSetup& setup = *draws[index].setup;
    if (index == 0 || shared == together || setup.subpass != draws[index - 1].setup->subpass) shared = 0;
    const uint32_t end = index == 0 ? 0 : slots.back().first + slots.back().second;
    slots.push_back(shared++ > 0
                        ? slots.back()
                        : std::pair<uint32_t, uint32_t>(end, std::max(std::popcount(setup.pass.view_mask), 1)));
  }
  std::vector<uint64_t> results(slots.back().first + slots.back().second);

  variants_.trim();
  Batch& batch = replayer_.transfer().batch();
  const Gpu& gpu = batch.gpu();
  Owner owner(gpu);
  VkQueryPool pool = TRY(owner.create(gpu.vk->vkCreateQueryPool, gpu.vk->vkDestroyQueryPool,
                                      {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                       .queryType = VK_QUERY_TYPE_OCCLUSION,
                                       .queryCount = static_cast<uint32_t>(results.size())},
                                      "vkCreateQueryPool"));
  gpu.vk->vkCmdResetQueryPool(batch.commands(), pool, 0, results.size());
  batch.barrier();
  const VkQueryControlFlags exact = replayer_.device().probe_features().exact_counts ? VK_QUERY_CONTROL_PRECISE_BIT : 0;
  const Result<void> recorded = redraw(draws, changes, scissor, [&](size_t index, const Variant&, const auto& draw) {
    const uint32_t query = slots[index].first;
    if (index == 0 || slots[index - 1].first != query) gpu.vk->vkCmdBeginQuery(batch.commands(), pool, query, exact);
    Result<void> drawn = draw();
    if (!drawn || index + 1 == draws.size() || slots[index + 1].first != query)
      gpu.vk->vkCmdEndQuery(batch.commands(), pool, query);
    return drawn;
  });
  batch.barrier();
  TRY(replayer_.transfer().flush());
  TRY(recorded);
  TRY(check(gpu.vk->vkGetQueryPoolResults(gpu.device, pool, 0, results.size(), std::span(results).size_bytes(),
                                          results.data(), sizeof(uint64_t),
                                          VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
            "vkGetQueryPoolResults"));
  std::vector<uint64_t> counts;
  for (const auto& [first, count] : slots)
    counts.push_back(std::ranges::fold_left(std::span(results).subspan(first, count), uint64_t{0}, std::plus()));
  return counts;
}

Result<void> Prober::read_report(ByteRange range, Bytes& into) {
  into.resize(range.end);
  TRY(replayer_.transfer().read(report_.buffer, {report_.offset + range.begin, report_.offset + range.end},
                                [&](uint64_t offset, ByteView bytes) -> Result<void> {
                                  std::ranges::copy(bytes, &into[offset - report_.offset]);
                                  return {};
                                }));
  return replayer_.transfer().flush();
}

Result<Report> Prober::report(const PlannedDraw& draw, const Changes& changes, std::optional<VkRect2D> scissor,
                              const ReportHeader& header, uint64_t mark_bytes) {
  constexpr uint64_t room = report_bytes - sizeof header;
  if (mark_bytes > room) return fail("the target has more than {} pixels; choose a smaller one", room * 8);
  variants_.trim();
  TRY(create_report(changes));
  Report report{TRY(variants_.find(*draw.setup, changes, report_.address))};
  Batch& batch = replayer_.transfer().batch();
  const DeviceFunctions& vk = *batch.gpu().vk;
  mark_bytes = round_up(mark_bytes, 4);
  batch.barrier();
  vk.vkCmdUpdateBuffer(batch.commands(), report_.buffer, report_.offset, sizeof header, &header);
  if (mark_bytes != 0)
    vk.vkCmdFillBuffer(batch.commands(), report_.buffer, report_.offset + sizeof header, mark_bytes, 0);
  batch.barrier();
  TRY(redraw({&draw, 1}, changes, scissor, [](size_t, const Variant&, const auto& play) { return play(); }));
  batch.barrier();

  Bytes bytes;
  TRY(read_report({0, first_read_bytes}, bytes));
  report.count = load<uint32_t>(bytes.data());
  const uint64_t size = mark_bytes + uint64_t{report.count} * report.variant->record_bytes;
  if (size > room) {
    return fail("event {} has {} fragments there, and at most {} can be listed; choose another pixel",
                std::to_underlying(draw.event), report.count, room / report.variant->record_bytes);
  }
  if (sizeof header + size > first_read_bytes) TRY(read_report({first_read_bytes, sizeof header + size}, bytes));
  report.words.resize(size / 4);
  if (size != 0) std::memcpy(report.words.data(), &bytes[sizeof header], size);
  return report;
}

}  // namespace gpuwhy::probe
