// VK_KHR_performance_query and VK_KHR_pipeline_executable_properties, for the profiles that have them. The hardware
// counters are lavapipe's pipeline statistics in other units, and the shader statistics are the sizes of the code.
#include "counters.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>

#include "losses.h"
#include "profile.h"

namespace disguise {
namespace {

struct HardwareCounter {
  const char* name;
  VkPerformanceCounterUnitKHR unit;
  VkPerformanceCounterScopeKHR scope;
  VkPerformanceCounterStorageKHR storage;
  uint32_t bank;  // one pass reads one bank
};

// Their values are the vertices, 16 for each primitive, 100 if there is any vertex, and nothing.
constexpr auto hardware_counters = std::to_array<HardwareCounter>({
    {"Vertices Fetched", VK_PERFORMANCE_COUNTER_UNIT_GENERIC_KHR, VK_PERFORMANCE_COUNTER_SCOPE_COMMAND_KHR,
     VK_PERFORMANCE_COUNTER_STORAGE_UINT32_KHR, 0},
    {"Setup Bytes", VK_PERFORMANCE_COUNTER_UNIT_BYTES_KHR, VK_PERFORMANCE_COUNTER_SCOPE_COMMAND_KHR,
     VK_PERFORMANCE_COUNTER_STORAGE_FLOAT64_KHR, 1},
    {"Geometry Busy", VK_PERFORMANCE_COUNTER_UNIT_PERCENTAGE_KHR, VK_PERFORMANCE_COUNTER_SCOPE_COMMAND_KHR,
     VK_PERFORMANCE_COUNTER_STORAGE_FLOAT32_KHR, 0},
    {"Board Power", VK_PERFORMANCE_COUNTER_UNIT_WATTS_KHR, VK_PERFORMANCE_COUNTER_SCOPE_COMMAND_BUFFER_KHR,
     VK_PERFORMANCE_COUNTER_STORAGE_FLOAT32_KHR, 0},
});

constexpr std::array added_extensions{VK_KHR_PERFORMANCE_QUERY_EXTENSION_NAME,
                                      VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME};

struct Executable {
  VkShaderStageFlagBits stage;
  uint64_t words;
};

// A handle's entry is replaced when lavapipe gives that handle out again.
struct Records {
  std::mutex mutex;
  std::map<VkQueryPool, std::vector<uint32_t>> pools;
  std::map<VkShaderModule, uint64_t> module_words;
  std::map<VkPipeline, std::vector<Executable>> pipelines;
};

Records& records() {
  static auto& all = *new Records;
  return all;
}

std::atomic<int> profiling_locks;

template <class Item>
VkResult give_list(uint32_t* count, Item* list, size_t offered, const auto& fill) {
  *count = list != nullptr ? std::min<size_t>(*count, offered) : offered;
  for (uint32_t index = 0; list != nullptr && index < *count; ++index) fill(index, list[index]);
  return *count < offered ? VK_INCOMPLETE : VK_SUCCESS;
}

VkResult vkEnumerateDeviceExtensionProperties(VkPhysicalDevice physical, const char* layer, uint32_t* count,
                                              VkExtensionProperties* list) {
  uint32_t own = 0;
  next.vkEnumerateDeviceExtensionProperties(physical, layer, &own, nullptr);
  std::vector<VkExtensionProperties> offered(own);
  next.vkEnumerateDeviceExtensionProperties(physical, layer, &own, offered.data());
  std::vector<const char*> added = loss_extensions();
  if (profile().has_counters) added.insert(added.end(), added_extensions.begin(), added_extensions.end());
  for (const char* name : added) {
    std::snprintf(offered.emplace_back(VkExtensionProperties{.specVersion = 1}).extensionName,
                  VK_MAX_EXTENSION_NAME_SIZE, "%s", name);
  }
  return give_list(count, list, offered.size(), [&](uint32_t index, auto& one) { one = offered[index]; });
}

VkResult vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR(VkPhysicalDevice, uint32_t, uint32_t* count,
                                                                         VkPerformanceCounterKHR* list,
                                                                         VkPerformanceCounterDescriptionKHR* words) {
  return give_list(count, list, hardware_counters.size(), [&](uint32_t index, VkPerformanceCounterKHR& one) {
    const HardwareCounter& counter = hardware_counters[index];
    std::tie(one.unit, one.scope, one.storage) = std::tie(counter.unit, counter.scope, counter.storage);
    if (words != nullptr) std::snprintf(words[index].name, VK_MAX_DESCRIPTION_SIZE, "%s", counter.name);
  });
}

void vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR(VkPhysicalDevice,
                                                             const VkQueryPoolPerformanceCreateInfoKHR* info,
                                                             uint32_t* passes) {
  uint32_t banks = 0;
  for (const uint32_t index : items(info->pCounterIndices, info->counterIndexCount))
    banks |= 1U << hardware_counters.at(index).bank;
  *passes = std::popcount(banks);
}

VkResult vkAcquireProfilingLockKHR(VkDevice, const VkAcquireProfilingLockInfoKHR*) {
  ++profiling_locks;
  return VK_SUCCESS;
}

void vkReleaseProfilingLockKHR(VkDevice) {
  --profiling_locks;
}

VkResult vkCreateQueryPool(VkDevice device, const VkQueryPoolCreateInfo* info, const VkAllocationCallbacks* allocator,
                           VkQueryPool* pool) {
  VkQueryPoolCreateInfo real = *info;
  std::vector<uint32_t> chosen;
  if (const auto* choice = find_in_chain<VkQueryPoolPerformanceCreateInfoKHR>(
          info->pNext, VK_STRUCTURE_TYPE_QUERY_POOL_PERFORMANCE_CREATE_INFO_KHR)) {
    uint32_t passes = 0;
    disguise::vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR(nullptr, choice, &passes);
    if (passes != 1) return complain("these counters need several passes; ask for one bank at a time");
    chosen.assign(choice->pCounterIndices, choice->pCounterIndices + choice->counterIndexCount);
    real.pNext = nullptr;
    real.queryType = VK_QUERY_TYPE_PIPELINE_STATISTICS;
    real.pipelineStatistics = VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_VERTICES_BIT |
                              VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_PRIMITIVES_BIT;
  }
  const VkResult result = next.vkCreateQueryPool(device, &real, allocator, pool);
  const std::scoped_lock lock(records().mutex);
  if (result == VK_SUCCESS) records().pools[*pool] = chosen;
  return result;
}

std::vector<uint32_t> counters_in(VkQueryPool pool) {
  const std::scoped_lock lock(records().mutex);
  return records().pools[pool];
}

void vkCmdBeginQuery(VkCommandBuffer commands, VkQueryPool pool, uint32_t query, VkQueryControlFlags flags) {
  if (profiling_locks == 0 && !counters_in(pool).empty()) complain("a performance query needs the profiling lock");
  next.vkCmdBeginQuery(commands, pool, query, flags);
}

VkResult vkCreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo* info,
                              const VkAllocationCallbacks* allocator, VkShaderModule* module) {
  const VkResult result = next.vkCreateShaderModule(device, info, allocator, module);
  const std::scoped_lock lock(records().mutex);
  if (result == VK_SUCCESS) records().module_words[*module] = info->codeSize / 4;
  return result;
}

void note_stages(VkPipeline pipeline, VkPipelineCreateFlags flags,
                 std::span<const VkPipelineShaderStageCreateInfo> stages) {
  const std::scoped_lock lock(records().mutex);
  records().pipelines.erase(pipeline);
  if ((flags & VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR) == 0) return;
  for (const auto& one : stages)
    records().pipelines[pipeline].push_back({one.stage, records().module_words[one.module]});
}

VkResult vkCreateGraphicsPipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                   const VkGraphicsPipelineCreateInfo* infos, const VkAllocationCallbacks* allocator,
                                   VkPipeline* made) {
  const VkResult result = next.vkCreateGraphicsPipelines(device, cache, count, infos, allocator, made);
  for (uint32_t index = 0; index < count; ++index)
    note_stages(made[index], infos[index].flags, items(infos[index].pStages, infos[index].stageCount));
  return result;
}

VkResult vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                  const VkComputePipelineCreateInfo* infos, const VkAllocationCallbacks* allocator,
                                  VkPipeline* made) {
  const VkResult result = next.vkCreateComputePipelines(device, cache, count, infos, allocator, made);
  for (uint32_t index = 0; index < count; ++index)
    note_stages(made[index], infos[index].flags, {&infos[index].stage, 1});
  return result;
}

std::vector<Executable> executables_of(VkPipeline pipeline) {
  const std::scoped_lock lock(records().mutex);
  if (!records().pipelines.contains(pipeline)) complain("the pipeline was not made to capture statistics");
  return records().pipelines[pipeline];
}

VkResult vkGetPipelineExecutablePropertiesKHR(VkDevice, const VkPipelineInfoKHR* info, uint32_t* count,
                                              VkPipelineExecutablePropertiesKHR* list) {
  const std::vector<Executable> offered = executables_of(info->pipeline);
  return give_list(count, list, offered.size(), [&](uint32_t index, VkPipelineExecutablePropertiesKHR& one) {
    one.stages = offered[index].stage;
    std::snprintf(one.name, sizeof one.name, "%s",
                  one.stages == VK_SHADER_STAGE_FRAGMENT_BIT  ? "FS"
                  : one.stages == VK_SHADER_STAGE_COMPUTE_BIT ? "CS"
                                                              : "VS");
  });
}

VkResult vkGetPipelineExecutableStatisticsKHR(VkDevice, const VkPipelineExecutableInfoKHR* info, uint32_t* count,
                                              VkPipelineExecutableStatisticKHR* list) {
  return give_list(count, list, 1, [&](uint32_t, VkPipelineExecutableStatisticKHR& one) {
    std::snprintf(one.name, sizeof one.name, "Code words");
    one.format = VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR;
    one.value.u64 = executables_of(info->pipeline).at(info->executableIndex).words;
  });
}

}  // namespace

void offer_counters(void* features_chain) {
  if (auto* query = find_in_chain<VkPhysicalDevicePerformanceQueryFeaturesKHR>(
          features_chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PERFORMANCE_QUERY_FEATURES_KHR))
    query->performanceCounterQueryPools = profile().has_counters;
  if (auto* executables = find_in_chain<VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR>(
          features_chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR))
    executables->pipelineExecutableInfo = profile().has_counters;
}

// The chain is changed in place, since only a tool enables these, in a chain of its own.
std::vector<const char*> without_added(VkDeviceCreateInfo& info) {
  for (auto* link = reinterpret_cast<VkBaseOutStructure*>(&info); link->pNext != nullptr;) {
    const VkStructureType tag = link->pNext->sType;
    if (is_loss_feature(tag) || tag == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PERFORMANCE_QUERY_FEATURES_KHR ||
        tag == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR) {
      link->pNext = link->pNext->pNext;
    } else {
      link = link->pNext;
    }
  }
  std::vector<const char*> names;
  for (const std::string_view name : items(info.ppEnabledExtensionNames, info.enabledExtensionCount)) {
    if (!std::ranges::contains(added_extensions, name) && !std::ranges::contains(loss_extensions(), name))
      names.push_back(name.data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
  }
  info.enabledExtensionCount = names.size();
  info.ppEnabledExtensionNames = names.data();
  return names;
}

std::optional<VkResult> read_counters(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, void* data,
                                      VkDeviceSize stride, VkQueryResultFlags flags) {
  const std::vector<uint32_t> chosen = counters_in(pool);
  if (chosen.empty()) return std::nullopt;
  if ((flags & ~VK_QUERY_RESULT_WAIT_BIT) != 0) return complain("performance queries take no flags but WAIT");
  for (uint32_t query = 0; query < count; ++query) {
    std::array<uint64_t, 2> real{};
    const VkResult result = next.vkGetQueryPoolResults(device, pool, first + query, 1, sizeof real, real.data(),
                                                       sizeof real, flags | VK_QUERY_RESULT_64_BIT);
    if (result != VK_SUCCESS) return result;
    for (size_t place = 0; place < chosen.size(); ++place) {
      // The bytes that a narrow value leaves are undefined.
      VkPerformanceCounterResultKHR value{.uint64 = UINT64_MAX};
      const auto put = [&](auto number) { std::memcpy(&value, &number, sizeof number); };
      if (chosen[place] == 0) put(static_cast<uint32_t>(real[0]));
      if (chosen[place] == 1) put(16.0 * static_cast<double>(real[1]));
      if (chosen[place] == 2) put(real[0] > 0 ? 100.0F : 0.0F);
      std::memcpy(static_cast<char*>(data) + query * stride + place * sizeof value, &value, sizeof value);
    }
  }
  return VK_SUCCESS;
}

Hooks counter_hooks() {
  return {HOOK(vkEnumerateDeviceExtensionProperties),
          HOOK(vkCreateQueryPool),
          HOOK(vkCmdBeginQuery),
          HOOK(vkCreateShaderModule),
          HOOK(vkCreateGraphicsPipelines),
          HOOK(vkCreateComputePipelines)};
}

Hooks added_functions() {
  return {HOOK(vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR),
          HOOK(vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR),
          HOOK(vkAcquireProfilingLockKHR),
          HOOK(vkReleaseProfilingLockKHR),
          HOOK(vkGetPipelineExecutablePropertiesKHR),
          HOOK(vkGetPipelineExecutableStatisticsKHR)};
}

}  // namespace disguise
