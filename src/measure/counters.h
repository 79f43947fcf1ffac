#pragma once

// What the device counts for each draw and dispatch.

#include "measure/schedule.h"

namespace gpuwhy::measure {

struct Counter {
  std::string name;
  std::string unit;
  std::string source;  // statistics, occlusion, hardware or shader
  std::string description;
  bool adds_up = true;
  std::vector<double> values;  // by place in the schedule; not_measured where it has none

  // Nothing is added up unless every draw and dispatch that should have a value has one.
  [[nodiscard]] double sum(const Schedule& schedule, std::pair<size_t, size_t> places) const;
};

struct Counters {
  // Null if there is none.
  [[nodiscard]] const Counter* find(std::string_view name) const;

  std::vector<Counter> all;
  std::vector<std::string> notes;
};

using CounterChoice = std::function<bool(const std::string& name)>;

// Pipeline statistics and the samples that pass.
Result<void> count_statistics(replay::Replayer& replayer, const Schedule& schedule, const CounterChoice& wanted,
                              Counters& into);
// Through VK_KHR_performance_query, in as many runs as the driver needs.
Result<void> count_hardware(replay::Replayer& replayer, const Schedule& schedule, const CounterChoice& wanted,
                            Counters& into);
// What the driver's compiler says of each pipeline.
Result<void> count_shader_statistics(replay::Replayer& replayer, const Schedule& schedule, const CounterChoice& wanted,
                                     Counters& into);

// Plays the schedule with a query around each draw and dispatch. `take` gets the results of each view of each.
Result<void> query_work(replay::Replayer& replayer, const Schedule& schedule, const VkQueryPoolCreateInfo& pool,
                        uint32_t values, const std::function<void(size_t place, std::span<const uint64_t>)>& take);

}  // namespace gpuwhy::measure
