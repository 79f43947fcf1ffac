#include "analysis/settings.h"

#include "analysis/layouts.h"

namespace gpuwhy::analysis {
namespace {

using vulkan::Call;
using SettingList = std::vector<Setting>;

constexpr bool optional = true;

#define SET_BY(state, command, argument)                        \
  Setting::Dynamic {                                            \
    VK_DYNAMIC_STATE_##state, Call::vkCmdSet##command, argument \
  }

SettingList geometry_settings() {
  const std::string raster = "pRasterizationState/";
  return {
      {"topology", "vertices", "pInputAssemblyState/topology",
       SET_BY(PRIMITIVE_TOPOLOGY, PrimitiveTopology, "primitiveTopology")},
      {"primitive_restart", "vertices", "pInputAssemblyState/primitiveRestartEnable",
       SET_BY(PRIMITIVE_RESTART_ENABLE, PrimitiveRestartEnable, "primitiveRestartEnable")},
      {"patch_control_points", "tessellation", "pTessellationState/patchControlPoints",
       SET_BY(PATCH_CONTROL_POINTS_EXT, PatchControlPointsEXT, "patchControlPoints")},
      {"domain_origin", "tessellation",
       "pTessellationState/pNext/VkPipelineTessellationDomainOriginStateCreateInfo/domainOrigin",
       SET_BY(TESSELLATION_DOMAIN_ORIGIN_EXT, TessellationDomainOriginEXT, "domainOrigin")},
      {"rasterizer_discard", "", raster + "rasterizerDiscardEnable",
       SET_BY(RASTERIZER_DISCARD_ENABLE, RasterizerDiscardEnable, "rasterizerDiscardEnable")},
      {"viewports", "fragments", "pViewportState/pViewports/*", SET_BY(VIEWPORT, Viewport, "pViewports/*"), false,
       SET_BY(VIEWPORT_WITH_COUNT, ViewportWithCount, "pViewports/*")},
      {"scissors", "fragments", "pViewportState/pScissors/*", SET_BY(SCISSOR, Scissor, "pScissors/*"), false,
       SET_BY(SCISSOR_WITH_COUNT, ScissorWithCount, "pScissors/*")},
      {"negative_one_to_one", "fragments",
       "pViewportState/pNext/VkPipelineViewportDepthClipControlCreateInfoEXT/negativeOneToOne",
       SET_BY(DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT, DepthClipNegativeOneToOneEXT, "negativeOneToOne"), optional},
      {"polygon_mode", "fragments", raster + "polygonMode", SET_BY(POLYGON_MODE_EXT, PolygonModeEXT, "polygonMode")},
      {"cull_mode", "fragments", raster + "cullMode", SET_BY(CULL_MODE, CullMode, "cullMode")},
      {"front_face", "fragments", raster + "frontFace", SET_BY(FRONT_FACE, FrontFace, "frontFace"), optional},
      {"line_width", "fragments", raster + "lineWidth", SET_BY(LINE_WIDTH, LineWidth, "lineWidth"), optional},
      {"depth_clamp", "fragments", raster + "depthClampEnable",
       SET_BY(DEPTH_CLAMP_ENABLE_EXT, DepthClampEnableEXT, "depthClampEnable"), optional},
  };
}

SettingList extended_raster_settings() {
  const std::string chain = "pRasterizationState/pNext/VkPipelineRasterization";
  const std::string line = chain + "LineStateCreateInfo/";
  const std::string conservative = chain + "ConservativeStateCreateInfoEXT/";
  return {
      {"depth_clip", "fragments", chain + "DepthClipStateCreateInfoEXT/depthClipEnable",
       SET_BY(DEPTH_CLIP_ENABLE_EXT, DepthClipEnableEXT, "depthClipEnable"), optional},
      {"provoking_vertex", "fragments", chain + "ProvokingVertexStateCreateInfoEXT/provokingVertexMode",
       SET_BY(PROVOKING_VERTEX_MODE_EXT, ProvokingVertexModeEXT, "provokingVertexMode"), optional},
      {"stream", "fragments", chain + "StateStreamCreateInfoEXT/rasterizationStream",
       SET_BY(RASTERIZATION_STREAM_EXT, RasterizationStreamEXT, "rasterizationStream"), optional},
      {"conservative_mode", "fragments", conservative + "conservativeRasterizationMode",
       SET_BY(CONSERVATIVE_RASTERIZATION_MODE_EXT, ConservativeRasterizationModeEXT, "conservativeRasterizationMode"),
       optional},
      {"overestimation_size", "fragments", conservative + "extraPrimitiveOverestimationSize",
       SET_BY(EXTRA_PRIMITIVE_OVERESTIMATION_SIZE_EXT, ExtraPrimitiveOverestimationSizeEXT,
              "extraPrimitiveOverestimationSize"),
       optional},
      {"line_mode", "fragments", line + "lineRasterizationMode",
       SET_BY(LINE_RASTERIZATION_MODE_EXT, LineRasterizationModeEXT, "lineRasterizationMode"), optional},
      {"line_stipple", "fragments", line + "stippledLineEnable",
       SET_BY(LINE_STIPPLE_ENABLE_EXT, LineStippleEnableEXT, "stippledLineEnable"), optional},
      {"line_stipple_factor", "line_stipple", line + "lineStippleFactor",
       SET_BY(LINE_STIPPLE, LineStipple, "lineStippleFactor"), optional},
      {"line_stipple_pattern", "line_stipple", line + "lineStipplePattern",
       SET_BY(LINE_STIPPLE, LineStipple, "lineStipplePattern"), optional},
  };
}

SettingList sample_settings() {
  const std::string state = "pMultisampleState/";
  const std::string locations = state + "pNext/VkPipelineSampleLocationsStateCreateInfoEXT/";
  return {
      {"samples", "fragments", state + "rasterizationSamples",
       SET_BY(RASTERIZATION_SAMPLES_EXT, RasterizationSamplesEXT, "rasterizationSamples")},
      {"sample_mask", "fragments", state + "pSampleMask", SET_BY(SAMPLE_MASK_EXT, SampleMaskEXT, "pSampleMask"),
       optional},
      {"sample_shading", "fragments", state + "sampleShadingEnable", {}, optional},
      {"min_sample_shading", "sample_shading", state + "minSampleShading", {}, optional},
      {"alpha_to_coverage", "fragments", state + "alphaToCoverageEnable",
       SET_BY(ALPHA_TO_COVERAGE_ENABLE_EXT, AlphaToCoverageEnableEXT, "alphaToCoverageEnable")},
      {"alpha_to_one", "fragments", state + "alphaToOneEnable",
       SET_BY(ALPHA_TO_ONE_ENABLE_EXT, AlphaToOneEnableEXT, "alphaToOneEnable"), optional},
      {"custom_sample_locations", "fragments", locations + "sampleLocationsEnable",
       SET_BY(SAMPLE_LOCATIONS_ENABLE_EXT, SampleLocationsEnableEXT, "sampleLocationsEnable"), optional},
      {"sample_locations", "custom_sample_locations", locations + "sampleLocationsInfo",
       SET_BY(SAMPLE_LOCATIONS_EXT, SampleLocationsEXT, "pSampleLocationsInfo")},
  };
}

SettingList depth_settings() {
  const std::string raster = "pRasterizationState/";
  const std::string state = "pDepthStencilState/";
  return {
      {"depth_bias", "fragments", raster + "depthBiasEnable",
       SET_BY(DEPTH_BIAS_ENABLE, DepthBiasEnable, "depthBiasEnable")},
      {"depth_bias_constant", "depth_bias", raster + "depthBiasConstantFactor",
       SET_BY(DEPTH_BIAS, DepthBias, "depthBiasConstantFactor"), false,
       SET_BY(DEPTH_BIAS, DepthBias2EXT, "pDepthBiasInfo/depthBiasConstantFactor")},
      {"depth_bias_slope", "depth_bias", raster + "depthBiasSlopeFactor",
       SET_BY(DEPTH_BIAS, DepthBias, "depthBiasSlopeFactor"), false,
       SET_BY(DEPTH_BIAS, DepthBias2EXT, "pDepthBiasInfo/depthBiasSlopeFactor")},
      {"depth_bias_clamp", "depth_bias", raster + "depthBiasClamp", SET_BY(DEPTH_BIAS, DepthBias, "depthBiasClamp"),
       false, SET_BY(DEPTH_BIAS, DepthBias2EXT, "pDepthBiasInfo/depthBiasClamp")},
      {"depth_test", "depth", state + "depthTestEnable", SET_BY(DEPTH_TEST_ENABLE, DepthTestEnable, "depthTestEnable")},
      {"depth_compare", "depth_test", state + "depthCompareOp",
       SET_BY(DEPTH_COMPARE_OP, DepthCompareOp, "depthCompareOp")},
      {"depth_write", "depth_test", state + "depthWriteEnable",
       SET_BY(DEPTH_WRITE_ENABLE, DepthWriteEnable, "depthWriteEnable")},
      {"depth_bounds_test", "depth", state + "depthBoundsTestEnable",
       SET_BY(DEPTH_BOUNDS_TEST_ENABLE, DepthBoundsTestEnable, "depthBoundsTestEnable"), optional},
      {"min_depth_bound", "depth_bounds_test", state + "minDepthBounds",
       SET_BY(DEPTH_BOUNDS, DepthBounds, "minDepthBounds")},
      {"max_depth_bound", "depth_bounds_test", state + "maxDepthBounds",
       SET_BY(DEPTH_BOUNDS, DepthBounds, "maxDepthBounds")},
      {"stencil_test", "stencil", state + "stencilTestEnable",
       SET_BY(STENCIL_TEST_ENABLE, StencilTestEnable, "stencilTestEnable")},
  };
}

SettingList face_settings(const std::string& face) {
  const auto one = [&](const char* name, Setting::Dynamic dynamic) {
    return Setting{std::format("stencil_{}_{}", face, name), "stencil_test",
                   std::format("pDepthStencilState/{}/{}", face, dynamic.argument), dynamic};
  };
  return {one("compare", SET_BY(STENCIL_OP, StencilOp, "compareOp")),
          one("reference", SET_BY(STENCIL_REFERENCE, StencilReference, "reference")),
          one("compare_mask", SET_BY(STENCIL_COMPARE_MASK, StencilCompareMask, "compareMask")),
          one("write_mask", SET_BY(STENCIL_WRITE_MASK, StencilWriteMask, "writeMask")),
          one("pass", SET_BY(STENCIL_OP, StencilOp, "passOp")),
          one("fail", SET_BY(STENCIL_OP, StencilOp, "failOp")),
          one("depth_fail", SET_BY(STENCIL_OP, StencilOp, "depthFailOp"))};
}

SettingList color_settings() {
  const std::string state = "pColorBlendState/";
  const std::string each = state + "pAttachments/*/";
  // Advanced blending may take the equation's place, so that is optional.
  const auto equation = [&](const char* name, std::string_view argument) {
    return Setting{name, "blend", each + std::string(argument.substr(argument.rfind('/') + 1)),
                   SET_BY(COLOR_BLEND_EQUATION_EXT, ColorBlendEquationEXT, argument), optional};
  };
  return {
      {"color_write_mask", "color", each + "colorWriteMask",
       SET_BY(COLOR_WRITE_MASK_EXT, ColorWriteMaskEXT, "pColorWriteMasks/*")},
      {"color_write", "color", state + "pNext/VkPipelineColorWriteCreateInfoEXT/pColorWriteEnables/*",
       SET_BY(COLOR_WRITE_ENABLE_EXT, ColorWriteEnableEXT, "pColorWriteEnables/*"), optional},
      {"blend", "color", each + "blendEnable",
       SET_BY(COLOR_BLEND_ENABLE_EXT, ColorBlendEnableEXT, "pColorBlendEnables/*")},
      equation("blend_color_source", "pColorBlendEquations/*/srcColorBlendFactor"),
      equation("blend_color_destination", "pColorBlendEquations/*/dstColorBlendFactor"),
      equation("blend_color_op", "pColorBlendEquations/*/colorBlendOp"),
      equation("blend_alpha_source", "pColorBlendEquations/*/srcAlphaBlendFactor"),
      equation("blend_alpha_destination", "pColorBlendEquations/*/dstAlphaBlendFactor"),
      equation("blend_alpha_op", "pColorBlendEquations/*/alphaBlendOp"),
      {"blend_advanced", "blend", state + "pNext/VkPipelineColorBlendAdvancedStateCreateInfoEXT",
       SET_BY(COLOR_BLEND_ADVANCED_EXT, ColorBlendAdvancedEXT, "pColorBlendAdvanced/*"), optional},
      {"blend_constants", "blend", state + "blendConstants", SET_BY(BLEND_CONSTANTS, BlendConstants, "blendConstants"),
       optional},
      {"logic", "color", state + "logicOpEnable", SET_BY(LOGIC_OP_ENABLE_EXT, LogicOpEnableEXT, "logicOpEnable"),
       optional},
      {"logic_op", "logic", state + "logicOp", SET_BY(LOGIC_OP_EXT, LogicOpEXT, "logicOp")},
  };
}

#undef SET_BY

bool is_for_face(const Setting& setting, const Json& mask) {
  const std::string_view face = setting.name.starts_with("stencil_front") ? "FRONT" : "BACK";
  return std::ranges::any_of(mask, [&](const Json& bit) { return bit.dump().contains(face); });
}

}  // namespace

VkGraphicsPipelineLibraryFlagsEXT Setting::parts() const {
  constexpr VkFlags shader = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT;
  constexpr VkFlags output = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT;
  if (holder() == "pInputAssemblyState") return VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT;
  if (holder() == "pMultisampleState") return shader | output;
  if (holder() == "pDepthStencilState") return shader;
  if (holder() == "pColorBlendState") return output;
  return VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT;
}

std::span<const Setting> settings() {
  static const SettingList all = [] {
    SettingList joined;
    for (const SettingList& part :
         {geometry_settings(), extended_raster_settings(), sample_settings(), depth_settings(), face_settings("front"),
          face_settings("back"), color_settings()}) {
      joined.insert(joined.end(), part.begin(), part.end());
    }
    return joined;
  }();
  return all;
}

size_t setting_index(std::string_view name) {
  const auto found = std::ranges::find(settings(), name, &Setting::name);
  if (found == settings().end()) std::abort();
  return found - settings().begin();
}

Json value_at(const Json& root, std::string_view path) {
  if (path.empty()) return root;
  const std::string_view first = path.substr(0, path.find('/'));
  const std::string_view rest = path.substr(std::min(first.size() + 1, path.size()));
  if (first != "*") {
    const auto member = root.find(first);
    return member != root.end() ? value_at(*member, rest) : Json();
  }
  if (!root.is_array()) return nullptr;
  Json list = Json::array();
  for (const Json& element : root) list.push_back(value_at(element, rest));
  return list;
}

const Json& element(const Json& list, size_t index) {
  static const Json none;
  return list.is_array() && index < list.size() ? list[index] : none;
}

bool is_on(const Json& value) {
  return value.is_array() ? std::ranges::any_of(value, is_on) : value.is_boolean() && value.get<bool>();
}

std::span<const size_t> settings_set_by(Call call) {
  static const auto by_call = [] {
    std::vector<std::vector<size_t>> all(vulkan::call_count);
    for (size_t index = 0; const Setting& setting : settings()) {
      for (const std::optional<Call> setter : {setting.dynamic.call, setting.otherwise.call}) {
        if (setter) all[static_cast<size_t>(*setter)].push_back(index);
      }
      ++index;
    }
    return all;
  }();
  return by_call[static_cast<size_t>(call)];
}

bool apply_command(const Setting& setting, Call call, const Json& arguments, Json& value) {
  if (arguments.contains("faceMask") && !is_for_face(setting, arguments["faceMask"])) return false;
  Json given = value_at(arguments, (setting.dynamic.call == call ? setting.dynamic : setting.otherwise).argument);
  for (const char* first : {"firstViewport", "firstScissor", "firstAttachment"}) {
    if (!arguments.contains(first)) continue;
    for (auto slot = arguments[first].get<uint64_t>(); Json& element : given) {
      if (slot < most_slots) value[slot++] = std::move(element);
    }
    return true;
  }
  value = std::move(given);
  return true;
}

}  // namespace gpuwhy::analysis
