#include "replay/probe_features.h"

#include "vulkan/codec/chain.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

// Built-ins count against a stage's components too.
constexpr uint32_t locations_for_built_ins = 4;

class Additions {
 public:
  Additions(const InstanceFunctions& vk, VkPhysicalDevice physical, VkDeviceCreateInfo& info, Arena& arena)
      : vk_(vk),
        physical_(physical),
        info_(info),
        arena_(arena),
        offered_(enumerate<VkExtensionProperties>(vk.vkEnumerateDeviceExtensionProperties, physical, nullptr)) {}

  bool extension(const char* name) {
    const auto is_it = [&](std::string_view other) { return other == name; };
    if (std::ranges::none_of(offered_, [&](const auto& one) { return is_it(one.extensionName); })) return false;
    const std::span<const char* const> names = items(info_.ppEnabledExtensionNames, info_.enabledExtensionCount);
    if (std::ranges::any_of(names, is_it)) return true;
    const std::span<const char*> more = arena_.array<const char*>(names.size() + 1);
    *std::ranges::copy(names, more.begin()).out = name;
    info_.ppEnabledExtensionNames = more.data();
    info_.enabledExtensionCount = more.size();
    return true;
  }

  template <class Features>
  Features* listed(VkStructureType tag) {
    return writable(find_in_chain<Features>(info_.pNext, tag));
  }

  // A feature may be given in a version's structure or in its own, but not in both.
  template <class Features>
  bool feature(VkStructureType tag, VkBool32 Features::* member, VkBool32* in_version = nullptr) {
    Features offered{tag};
    VkPhysicalDeviceFeatures2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &offered};
    vk_.vkGetPhysicalDeviceFeatures2(physical_, &head);
    if (offered.*member == VK_FALSE) return false;
    if (in_version == nullptr && listed<Features>(tag) == nullptr)
      info_.pNext = arena_.make(Features{tag, writable(info_.pNext)});
    (in_version != nullptr ? *in_version : listed<Features>(tag)->*member) = VK_TRUE;
    return true;
  }

  VkPhysicalDeviceFeatures& core() {
    if (auto* all = listed<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2))
      return all->features;
    if (info_.pEnabledFeatures == nullptr) info_.pEnabledFeatures = arena_.make(VkPhysicalDeviceFeatures{});
    return *writable(info_.pEnabledFeatures);
  }

 private:
  const InstanceFunctions& vk_;
  VkPhysicalDevice physical_;
  VkDeviceCreateInfo& info_;
  Arena& arena_;
  std::vector<VkExtensionProperties> offered_;
};

}  // namespace

ProbeFeatures add_probe_features(const InstanceFunctions& vk, VkPhysicalDevice physical, uint32_t api_version,
                                 VkDeviceCreateInfo& info, Arena& arena) {
  VkPhysicalDeviceProperties properties;
  vk.vkGetPhysicalDeviceProperties(physical, &properties);
  api_version = std::min(api_version, properties.apiVersion);
  if (api_version < VK_API_VERSION_1_1) return {};

  Additions add(vk, physical, info, arena);
  VkPhysicalDeviceFeatures2 offered{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  vk.vkGetPhysicalDeviceFeatures2(physical, &offered);
  const auto core = [&](VkBool32 VkPhysicalDeviceFeatures::* member) {
    return (add.core().*member = offered.features.*member) != VK_FALSE;
  };
  ProbeFeatures features;
  const bool had_geometry = add.core().geometryShader != VK_FALSE;
  features.primitive_ids = core(&VkPhysicalDeviceFeatures::geometryShader);
  features.adds_geometry_stage = features.primitive_ids && !had_geometry;
  features.fragment_stores = core(&VkPhysicalDeviceFeatures::fragmentStoresAndAtomics);
  features.vertex_stores = core(&VkPhysicalDeviceFeatures::vertexPipelineStoresAndAtomics);
  features.exact_counts = core(&VkPhysicalDeviceFeatures::occlusionQueryPrecise);
  features.wireframe = core(&VkPhysicalDeviceFeatures::fillModeNonSolid);
  features.statistics = core(&VkPhysicalDeviceFeatures::pipelineStatisticsQuery);
  features.hardware_counters = add.extension(VK_KHR_PERFORMANCE_QUERY_EXTENSION_NAME) &&
                               add.feature(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PERFORMANCE_QUERY_FEATURES_KHR,
                                           &VkPhysicalDevicePerformanceQueryFeaturesKHR::performanceCounterQueryPools);
  features.shader_statistics =
      add.extension(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME) &&
      add.feature(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
                  &VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR::pipelineExecutableInfo);

  auto* of_1_1 = add.listed<VkPhysicalDeviceVulkan11Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  auto* of_1_2 = add.listed<VkPhysicalDeviceVulkan12Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  features.draw_index = add.feature(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_DRAW_PARAMETERS_FEATURES,
                                    &VkPhysicalDeviceShaderDrawParametersFeatures::shaderDrawParameters,
                                    of_1_1 != nullptr ? &of_1_1->shaderDrawParameters : nullptr);
  features.addresses =
      (api_version >= VK_API_VERSION_1_2 || add.extension(VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME)) &&
      add.feature(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
                  &VkPhysicalDeviceBufferDeviceAddressFeatures::bufferDeviceAddress,
                  of_1_2 != nullptr ? &of_1_2->bufferDeviceAddress : nullptr);
  const bool feeds_back = add.extension(VK_EXT_TRANSFORM_FEEDBACK_EXTENSION_NAME) &&
                          add.feature(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TRANSFORM_FEEDBACK_FEATURES_EXT,
                                      &VkPhysicalDeviceTransformFeedbackFeaturesEXT::transformFeedback);

  VkPhysicalDeviceTransformFeedbackPropertiesEXT feedback{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TRANSFORM_FEEDBACK_PROPERTIES_EXT};
  VkPhysicalDeviceSubgroupProperties subgroups{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES,
                                               feeds_back ? &feedback : nullptr};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups};
  vk.vkGetPhysicalDeviceProperties2(physical, &all);
  features.quads = (subgroups.supportedStages & VK_SHADER_STAGE_FRAGMENT_BIT) != 0 &&
                   (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_QUAD_BIT) != 0;
  if (feedback.transformFeedbackQueries != VK_FALSE) {
    features.feedback_stride =
        std::min({feedback.maxTransformFeedbackBufferDataSize, feedback.maxTransformFeedbackBufferDataStride,
                  feedback.maxTransformFeedbackStreamDataSize});
  }
  const VkPhysicalDeviceLimits& limits = properties.limits;
  features.varying_locations =
      std::min(limits.maxVertexOutputComponents, limits.maxFragmentInputComponents) / 4 - locations_for_built_ins;
  return features;
}

}  // namespace gpuwhy::replay
