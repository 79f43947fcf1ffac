// The counters that only some drivers have.

#include <bit>

#include "base/text.h"
#include "measure/counters.h"
#include "measure/pipelines.h"
#include "probe/prober.h"

#define DEVICE_FUNCTION(name) const auto name = replayer.device().function<PFN_##name>(#name)

namespace gpuwhy::measure {
namespace {

constexpr uint64_t lock_wait_ns = 10'000'000'000;

// In the order of VkPerformanceCounterUnitKHR.
constexpr auto counter_units = std::to_array<const char*>(
    {"count", "percent", "ns", "bytes", "bytes/s", "kelvin", "watts", "volts", "amps", "hertz", "cycles"});

bool is_amount(VkPerformanceCounterUnitKHR unit) {
  return unit == VK_PERFORMANCE_COUNTER_UNIT_GENERIC_KHR || unit == VK_PERFORMANCE_COUNTER_UNIT_NANOSECONDS_KHR ||
         unit == VK_PERFORMANCE_COUNTER_UNIT_BYTES_KHR || unit == VK_PERFORMANCE_COUNTER_UNIT_CYCLES_KHR;
}

double stored_value(uint64_t bits, VkPerformanceCounterStorageKHR storage) {
  const auto low = static_cast<uint32_t>(bits);
  switch (storage) {
    case VK_PERFORMANCE_COUNTER_STORAGE_INT32_KHR: return std::bit_cast<int32_t>(low);
    case VK_PERFORMANCE_COUNTER_STORAGE_INT64_KHR: return static_cast<double>(std::bit_cast<int64_t>(bits));
    case VK_PERFORMANCE_COUNTER_STORAGE_UINT32_KHR: return low;
    case VK_PERFORMANCE_COUNTER_STORAGE_FLOAT32_KHR: return std::bit_cast<float>(low);
    case VK_PERFORMANCE_COUNTER_STORAGE_FLOAT64_KHR: return std::bit_cast<double>(bits);
    default: return static_cast<double>(bits);
  }
}

double stored_value(const VkPipelineExecutableStatisticKHR& statistic) {
  switch (statistic.format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR: return statistic.value.b32;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR: return static_cast<double>(statistic.value.i64);
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR: return static_cast<double>(statistic.value.u64);
    default: return statistic.value.f64;
  }
}

template <class Described>
std::vector<Described> listed(VkStructureType tag, const auto& ask) {
  uint32_t count = 0;
  ask(&count, static_cast<Described*>(nullptr));
  std::vector<Described> all(count, Described{tag});
  ask(&count, all.data());
  all.resize(count);
  return all;
}

}  // namespace

Result<void> count_hardware(replay::Replayer& replayer, const Schedule& schedule, const CounterChoice& wanted,
                            Counters& into) {
  const replay::Device& device = replayer.device();
  if (!device.probe_features().hardware_counters) {
    into.notes.push_back(device.name() + " offers no hardware counters, as it lacks VK_KHR_performance_query");
    return {};
  }
  DEVICE_FUNCTION(vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR);
  DEVICE_FUNCTION(vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR);
  DEVICE_FUNCTION(vkAcquireProfilingLockKHR);
  DEVICE_FUNCTION(vkReleaseProfilingLockKHR);
  const vulkan::Gpu& gpu = device.gpu();
  std::vector<VkPerformanceCounterDescriptionKHR> words;
  const auto offered =
      listed<VkPerformanceCounterKHR>(VK_STRUCTURE_TYPE_PERFORMANCE_COUNTER_KHR, [&](uint32_t* count, auto* list) {
        words.resize(*count, {VK_STRUCTURE_TYPE_PERFORMANCE_COUNTER_DESCRIPTION_KHR});
        vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR(device.physical(), gpu.family, count, list,
                                                                        list != nullptr ? words.data() : nullptr);
      });
  const auto choosing = [&](const std::vector<uint32_t>& group) {
    return VkQueryPoolPerformanceCreateInfoKHR{VK_STRUCTURE_TYPE_QUERY_POOL_PERFORMANCE_CREATE_INFO_KHR, nullptr,
                                               gpu.family, static_cast<uint32_t>(group.size()), group.data()};
  };
  const auto fits = [&](std::vector<uint32_t> group, uint32_t counter) {
    group.push_back(counter);
    const VkQueryPoolPerformanceCreateInfoKHR choice = choosing(group);
    uint32_t passes = 0;
    vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR(device.physical(), &choice, &passes);
    return passes == 1;
  };

  // Replay cannot submit one command buffer twice, so the counters are parted into groups that need one pass each.
  std::vector<std::vector<uint32_t>> groups;
  std::vector<std::string> left_out;
  for (uint32_t index = 0; index < offered.size(); ++index) {
    if (!wanted(words[index].name)) continue;
    if (offered[index].scope != VK_PERFORMANCE_COUNTER_SCOPE_COMMAND_KHR || !fits({}, index)) {
      left_out.emplace_back(words[index].name);
      continue;
    }
    const auto room = std::ranges::find_if(groups, [&](const auto& group) { return fits(group, index); });
    (room != groups.end() ? *room : groups.emplace_back()).push_back(index);
  }
  if (!left_out.empty())
    into.notes.push_back("the driver cannot give these for one draw in one run: " + joined(left_out, ", "));
  if (groups.empty()) return {};

  const VkAcquireProfilingLockInfoKHR lock{VK_STRUCTURE_TYPE_ACQUIRE_PROFILING_LOCK_INFO_KHR, nullptr, 0, lock_wait_ns};
  TRY(replayer.transfer().flush());
  if (vkAcquireProfilingLockKHR(gpu.device, &lock) != VK_SUCCESS) {
    into.notes.emplace_back(
        "hardware counters are left out, as the driver gave no profiling lock; close other profilers, "
        "and check that this user may read the GPU's counters");
    return {};
  }
  vulkan::Owner held(gpu);
  held.on_clear([&] { vkReleaseProfilingLockKHR(gpu.device); });
  for (const std::vector<uint32_t>& group : groups) {
    const size_t first = into.all.size();
    for (const uint32_t index : group) {
      const auto unit = static_cast<size_t>(offered[index].unit);
      into.all.push_back({words[index].name, unit < counter_units.size() ? counter_units[unit] : "", "hardware",
                          words[index].description, is_amount(offered[index].unit),
                          std::vector(schedule.items.size(), capture::not_measured)});
    }
    const VkQueryPoolPerformanceCreateInfoKHR choice = choosing(group);
    TRY(query_work(replayer, schedule, {.pNext = &choice, .queryType = VK_QUERY_TYPE_PERFORMANCE_QUERY_KHR},
                   group.size(), [&](size_t place, std::span<const uint64_t> values) {
                     for (size_t index = 0; index < group.size(); ++index) {
                       Counter& counter = into.all[first + index];
                       const double value = stored_value(values[index], offered[group[index]].storage);
                       double& sum = counter.values[place];
                       sum = std::isnan(sum) ? value : counter.adds_up ? sum + value : std::max(sum, value);
                     }
                   }));
  }
  return {};
}

Result<void> count_shader_statistics(replay::Replayer& replayer, const Schedule& schedule, const CounterChoice& wanted,
                                     Counters& into) {
  const replay::Device& device = replayer.device();
  if (!device.probe_features().shader_statistics) {
    into.notes.push_back(device.name() +
                         " offers no shader statistics, as it lacks VK_KHR_pipeline_executable_properties");
    return {};
  }
  DEVICE_FUNCTION(vkGetPipelineExecutablePropertiesKHR);
  DEVICE_FUNCTION(vkGetPipelineExecutableStatisticsKHR);
  const vulkan::Gpu& gpu = device.gpu();
  std::map<int64_t, std::vector<size_t>> users;
  for (size_t place = 0; const Item& item : schedule.items) {
    // Shader objects, which have negative numbers, have no executables to ask about.
    if (item.is_work() && item.program > 0) users[*item.program].push_back(place);
    ++place;
  }
  std::map<std::string, size_t> known;
  for (const auto& [id, places] : users) {
    replayer.report_progress("");
    const analysis::Program& program =
        probe::Prober::of(replayer).catalog().programs.pipeline(static_cast<vulkan::ObjectId>(id));
    if (program.has_stage(VK_SHADER_STAGE_RAYGEN_BIT_KHR)) continue;
    vulkan::Owner owner(gpu);
    const VkPipelineInfoKHR pipeline{
        VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, nullptr,
        TRY(remake_pipeline(replayer, owner, program, VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR))};
    const auto executables = listed<VkPipelineExecutablePropertiesKHR>(
        VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR,
        [&](uint32_t* count, auto* list) { vkGetPipelineExecutablePropertiesKHR(gpu.device, &pipeline, count, list); });
    for (uint32_t index = 0; index < executables.size(); ++index) {
      const VkPipelineExecutableInfoKHR executable{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr,
                                                   pipeline.pipeline, index};
      for (const auto& statistic : listed<VkPipelineExecutableStatisticKHR>(
               VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR, [&](uint32_t* count, auto* list) {
                 vkGetPipelineExecutableStatisticsKHR(gpu.device, &executable, count, list);
               })) {
        const std::string name = std::format("{}: {}", &executables[index].name[0], &statistic.name[0]);
        if (!wanted(name)) continue;
        const auto [entry, added] = known.try_emplace(name, into.all.size());
        if (added) {
          into.all.push_back({name, "", "shader", statistic.description, false,
                              std::vector(schedule.items.size(), capture::not_measured)});
        }
        for (const size_t place : places) into.all[entry->second].values[place] = stored_value(statistic);
      }
    }
  }
  return {};
}

}  // namespace gpuwhy::measure
