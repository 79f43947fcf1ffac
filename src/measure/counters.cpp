#include "measure/counters.h"

#include "measure/queries.h"

namespace gpuwhy::measure {
namespace {

struct Statistic {
  const char* name;
  const char* description;
};

// In the order of their bits.
constexpr auto statistics = std::to_array<Statistic>({
    {"input_vertices", "vertices that input assembly read"},
    {"input_primitives", "primitives that input assembly made"},
    {"vertex_invocations", "runs of the vertex shader"},
    {"geometry_invocations", "runs of the geometry shader"},
    {"geometry_primitives", "primitives that the geometry shader made"},
    {"clipper_input", "primitives that reached clipping"},
    {"clipper_output", "primitives that left clipping; some drivers cull before they count"},
    {"fragment_invocations", "runs of the fragment shader; some drivers count helpers, and before the depth test"},
    {"tessellation_patches", "patches of the tessellation control shader"},
    {"tessellation_invocations", "runs of the tessellation evaluation shader"},
    {"compute_invocations", "runs of the compute shader"},
});

void add_value(double& sum, uint64_t value) {
  sum = (std::isnan(sum) ? 0 : sum) + static_cast<double>(value);
}

}  // namespace

double Counter::sum(const Schedule& schedule, std::pair<size_t, size_t> places) const {
  double total = 0;
  size_t parts = 0;
  for (size_t place = places.first; place < places.second; ++place) {
    if (!schedule.items[place].is_work()) continue;
    total += values[place];
    ++parts;
  }
  return parts == 1 || adds_up ? total : capture::not_measured;
}

const Counter* Counters::find(std::string_view name) const {
  const auto found = std::ranges::find(all, name, &Counter::name);
  return found != all.end() ? &*found : nullptr;
}

Result<void> query_work(replay::Replayer& replayer, const Schedule& schedule, const VkQueryPoolCreateInfo& pool,
                        uint32_t values, const std::function<void(size_t place, std::span<const uint64_t>)>& take) {
  size_t slots = 0;
  for (const Item& item : schedule.items) slots += item.is_work() ? item.views : 0;
  Queries queries(replayer);
  TRY(queries.create(pool, slots, values));
  TRY(queries.reset());
  const VkQueryControlFlags flags = pool.queryType == VK_QUERY_TYPE_OCCLUSION ? VK_QUERY_CONTROL_PRECISE_BIT : 0;
  ProgramQueries others(replayer);
  std::vector<std::pair<size_t, uint32_t>> asked;
  TRY(replayer.detour(schedule.first, schedule.last,
                      [&](const capture::Step& step, const replay::Redraw::Draw& record) -> Result<void> {
                        if (TRY(others.leaves_out(step))) return {};
                        const auto [place, end] = schedule.places(step.id, step.id);
                        if (place == end || !schedule.items[place].is_work() || others.any_is_open()) return record();
                        // Such a query may not be open around mesh shaders.
                        const bool meshes =
                            std::string_view(vulkan::schema::info(*call_of(step)).arguments.name).contains("Mesh");
                        if (meshes && pool.queryType == VK_QUERY_TYPE_PIPELINE_STATISTICS) return record();
                        asked.emplace_back(place, queries.begin(schedule.items[place].views, flags));
                        Result<void> done = record();
                        queries.end(asked.back().second);
                        return done;
                      }));
  const std::vector<uint64_t> results = TRY(queries.results());
  for (const auto& [place, query] : asked) {
    for (size_t view = 0; view < schedule.items[place].views; ++view)
      take(place, std::span(results).subspan((query + view) * values, values));
  }
  return {};
}

Result<void> count_statistics(replay::Replayer& replayer, const Schedule& schedule, const CounterChoice& wanted,
                              Counters& into) {
  const replay::Device& device = replayer.device();
  const std::vector<double> none(schedule.items.size(), capture::not_measured);
  const size_t first = into.all.size();
  VkQueryPipelineStatisticFlags bits = 0;
  for (size_t bit = device.gpu().can_draw ? 0 : statistics.size() - 1; bit < statistics.size(); ++bit) {
    if (!device.probe_features().statistics || !wanted(statistics[bit].name)) continue;
    bits |= 1U << bit;
    into.all.push_back({statistics[bit].name, "count", "statistics", statistics[bit].description, true, none});
  }
  if (!device.probe_features().statistics) into.notes.push_back(device.name() + " has no pipeline statistics");
  if (bits != 0) {
    TRY(query_work(replayer, schedule, {.queryType = VK_QUERY_TYPE_PIPELINE_STATISTICS, .pipelineStatistics = bits},
                   into.all.size() - first, [&](size_t place, std::span<const uint64_t> values) {
                     for (size_t index = first; const uint64_t value : values)
                       add_value(into.all[index++].values[place], value);
                   }));
  }
  if (!device.probe_features().exact_counts || !device.gpu().can_draw || !wanted("samples_passed")) return {};
  Counter& samples = into.all.emplace_back("samples_passed", "count", "occlusion",
                                           "samples that passed the depth and stencil tests", true, none);
  TRY(query_work(replayer, schedule, {.queryType = VK_QUERY_TYPE_OCCLUSION}, 1,
                 [&](size_t place, std::span<const uint64_t> values) { add_value(samples.values[place], values[0]); }));
  if (std::isnan(samples.sum(schedule, {0, schedule.items.size()})))
    into.notes.emplace_back("work inside a query whose result the program copies to a buffer cannot be counted");
  return {};
}

}  // namespace gpuwhy::measure
