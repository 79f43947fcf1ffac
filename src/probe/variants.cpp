#include "probe/variants.h"

#include "empty_fragment.spv.h"
#include "probe/pipeline_parts.h"
#include "spirv/statements.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;
using analysis::Stage;
using spv::BuiltIn;
using spv::StorageClass;

// Of those with an edited shader, for each of which a software driver holds about a megabyte of code. The others are
// smaller than the program's own pipelines, and every history needs them all.
constexpr size_t most_kept = 256;
constexpr VkShaderStageFlagBits fragment_bit = VK_SHADER_STAGE_FRAGMENT_BIT;

const Stage* last_before_rasterisation(const analysis::Program& program) {
  const Stage* last = nullptr;
  for (const Stage& stage : program.stages) {
    if (stage.bit != fragment_bit) last = &stage;
  }
  return last;
}

uint32_t first_free_location(const ShaderEditor& shader, StorageClass storage) {
  uint32_t next = 0;
  for (const Varying& varying : shader.varyings(storage)) {
    for (const ShaderScalar& scalar : varying.scalars)
      next = std::max(next, scalar.location ? *scalar.location + 1 : 0);
  }
  return next;
}

template <class T>
T* given_or(const T*& state, Arena& arena, const T& otherwise) {
  if (state == nullptr) state = arena.make(otherwise);
  return writable(state);
}

// A pipeline that always discards has no attachments, and validation then finds it at odds with a dynamic render pass.
bool discards_by_command(const replay::Device& device, const DrawSetup& setup, const Changes& changes) {
  return changes.no_rasterising && !setup.state.rasterizer_discard &&
         device.properties().apiVersion >= VK_API_VERSION_1_3 &&
         device.gpu().vk->vkCmdSetRasterizerDiscardEnable != nullptr;
}

void change_rasterisation(WholePipeline& whole, const DrawSetup& setup, const Changes& changes, Arena& arena) {
  auto* raster = given_or(whole.info.pRasterizationState, arena,
                          {.sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1});
  auto* samples = given_or(whole.info.pMultisampleState, arena,
                           {.sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                            .rasterizationSamples = static_cast<VkSampleCountFlagBits>(setup.state.samples)});
  if (!changes.culling) whole.fix(VK_DYNAMIC_STATE_CULL_MODE, raster->cullMode, VK_CULL_MODE_NONE);
  if (changes.wireframe) whole.fix(VK_DYNAMIC_STATE_POLYGON_MODE_EXT, raster->polygonMode, VK_POLYGON_MODE_LINE);
  if (changes.no_rasterising)
    whole.fix(VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE, raster->rasterizerDiscardEnable, VK_TRUE);
  if (!changes.sample_mask) whole.fix(VK_DYNAMIC_STATE_SAMPLE_MASK_EXT, samples->pSampleMask, nullptr);
  if (!changes.alpha_to_coverage)
    whole.fix(VK_DYNAMIC_STATE_ALPHA_TO_COVERAGE_ENABLE_EXT, samples->alphaToCoverageEnable, VK_FALSE);
  if (!whole.dynamic.contains(VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT)) whole.dynamic.insert(VK_DYNAMIC_STATE_SCISSOR);
}

void change_tests(WholePipeline& whole, const Changes& changes, Arena& arena) {
  auto* tests = given_or(whole.info.pDepthStencilState, arena,
                         {.sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO});
  if (!changes.depth) whole.fix(VK_DYNAMIC_STATE_DEPTH_TEST_ENABLE, tests->depthTestEnable, VK_FALSE);
  if (!changes.stencil) whole.fix(VK_DYNAMIC_STATE_STENCIL_TEST_ENABLE, tests->stencilTestEnable, VK_FALSE);
  if (!changes.depth_bounds)
    whole.fix(VK_DYNAMIC_STATE_DEPTH_BOUNDS_TEST_ENABLE, tests->depthBoundsTestEnable, VK_FALSE);
  if (changes.writes) return;
  whole.fix(VK_DYNAMIC_STATE_DEPTH_WRITE_ENABLE, tests->depthWriteEnable, VK_FALSE);
  whole.fix(VK_DYNAMIC_STATE_STENCIL_WRITE_MASK, tests->front.writeMask, 0U);
  tests->back.writeMask = 0;
}

void mask_colors(WholePipeline& whole, const DrawSetup& setup, Arena& arena) {
  const auto* rendering =
      find_in_chain<VkPipelineRenderingCreateInfo>(whole.info.pNext, VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO);
  const uint32_t count = whole.info.renderPass != VK_NULL_HANDLE ? setup.state.blends.size()
                         : rendering != nullptr                  ? rendering->colorAttachmentCount
                                                                 : 0;
  const auto masked = arena.array<VkPipelineColorBlendAttachmentState>(count);
  std::ranges::fill(masked, VkPipelineColorBlendAttachmentState{});
  whole.info.pColorBlendState =
      arena.make(VkPipelineColorBlendStateCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                     .attachmentCount = count,
                                                     .pAttachments = masked.data()});
  for (const VkDynamicState state : {VK_DYNAMIC_STATE_COLOR_WRITE_MASK_EXT, VK_DYNAMIC_STATE_COLOR_WRITE_ENABLE_EXT,
                                     VK_DYNAMIC_STATE_COLOR_BLEND_ENABLE_EXT, VK_DYNAMIC_STATE_COLOR_BLEND_EQUATION_EXT,
                                     VK_DYNAMIC_STATE_COLOR_BLEND_ADVANCED_EXT, VK_DYNAMIC_STATE_LOGIC_OP_ENABLE_EXT}) {
    whole.dynamic.erase(state);
  }
}

// With shader objects, all state is dynamic.
void set_changes(const DeviceFunctions& vk, VkCommandBuffer commands, const DrawSetup& setup, const Changes& changes) {
  const VkSampleMask all_samples = ~0U;
  if (!changes.culling) vk.vkCmdSetCullMode(commands, VK_CULL_MODE_NONE);
  if (changes.wireframe) vk.vkCmdSetPolygonModeEXT(commands, VK_POLYGON_MODE_LINE);
  if (!changes.sample_mask)
    vk.vkCmdSetSampleMaskEXT(commands, static_cast<VkSampleCountFlagBits>(setup.state.samples), &all_samples);
  if (!changes.alpha_to_coverage) vk.vkCmdSetAlphaToCoverageEnableEXT(commands, VK_FALSE);
  if (!changes.depth) vk.vkCmdSetDepthTestEnable(commands, VK_FALSE);
  if (!changes.stencil) vk.vkCmdSetStencilTestEnable(commands, VK_FALSE);
  if (!changes.depth_bounds) vk.vkCmdSetDepthBoundsTestEnable(commands, VK_FALSE);
  if (changes.no_rasterising) vk.vkCmdSetRasterizerDiscardEnable(commands, VK_TRUE);
  if (changes.writes) return;
  vk.vkCmdSetDepthWriteEnable(commands, VK_FALSE);
  vk.vkCmdSetStencilWriteMask(commands, VK_STENCIL_FACE_FRONT_AND_BACK, 0);
  const std::vector<uint32_t> zeros(setup.state.blends.size());
  if (zeros.empty()) return;
  vk.vkCmdSetColorWriteMaskEXT(commands, 0, zeros.size(), zeros.data());
  vk.vkCmdSetColorBlendEnableEXT(commands, 0, zeros.size(), zeros.data());
}

}  // namespace

const Stage* stage_of(const analysis::Program& program, VkShaderStageFlagBits bit) {
  const auto found = std::ranges::find(program.stages, bit, &Stage::bit);
  return found != program.stages.end() ? &*found : nullptr;
}

bool writes_memory(const Stage& stage) {
  if (stage.interface == nullptr || !*stage.interface) return true;
  const spirv::Interface& interface = **stage.interface;
  return interface.through_addresses.writes ||
         std::ranges::any_of(interface.bindings, [](const auto& one) { return one.access.writes; });
}

Result<Variants::Code> Variants::edit_shaders(const DrawSetup& setup, uint64_t address, Variant& variant) {
  const Changes& changes = variant.changes;
  const bool has_fragments = changes.fragment != Changes::Fragment::none && !setup.state.rasterizer_discard;
  const Stage* own = changes.empty_shader || !has_fragments ? nullptr : stage_of(*setup.program, fragment_bit);
  variant.has_side_effects = std::ranges::any_of(setup.program->stages, [&](const Stage& stage) {
    const bool runs = stage.bit != fragment_bit || (own != nullptr && changes.fragment != Changes::Fragment::inputs);
    return runs && writes_memory(stage);
  });
  Code code;
  if (changes.fragment == Changes::Fragment::own) {
    const Stage* cut = changes.without ? stage_of(*setup.program, changes.without->first) : nullptr;
    if (cut == nullptr) return code;
    const spirv::Shader shader = TRY(catalog_.programs.shader_of(*cut));
    code[cut->bit] = spirv::Statements(shader).without(changes.without->second);
    return code;
  }
  if (!has_fragments && changes.vertex == Changes::Vertex::own) return code;

  const auto take = [&](VkShaderStageFlagBits bit, Instrumented shader) {
    code[bit] = std::move(shader.code);
    if (shader.record_bytes == 0) return;
    variant.scalars = std::move(shader.scalars);
    variant.record_bytes = shader.record_bytes;
  };
  const Stage* last = changes.vertex == Changes::Vertex::record ? stage_of(*setup.program, VK_SHADER_STAGE_VERTEX_BIT)
                                                                : last_before_rasterisation(*setup.program);
  if (last == nullptr) return fail("the draw has no vertex shader; choose another draw");
  const replay::ProbeFeatures& features = replayer_.device().probe_features();
  const spirv::Shader earlier = TRY(catalog_.programs.shader_of(*last));
  const spirv::Shader fragment =
      TRY(own != nullptr ? catalog_.programs.shader_of(*own)
                         : spirv::Shader::load(bytes_of(empty_fragment), "fragment", "main", {}));
  const ShaderEditor earlier_view(earlier);
  const ShaderEditor fragment_view(fragment);

  const bool multiview = setup.pass.view_mask != 0;
  const bool numbers_primitives =
      last->bit != VK_SHADER_STAGE_GEOMETRY_BIT && last->bit != VK_SHADER_STAGE_MESH_BIT_EXT;
  FragmentSources& sources = variant.sources = {
      .address = address,
      .primitive = features.primitive_ids && (numbers_primitives || earlier_view.writes(BuiltIn::PrimitiveId)),
      .layer = features.primitive_ids && !multiview && setup.pass.layers > 1 && earlier_view.writes(BuiltIn::Layer),
      .view = multiview,
      .viewport = setup.state.viewports.size() > 1 && earlier_view.writes(BuiltIn::ViewportIndex)};
  const uint32_t free_location = std::max(first_free_location(earlier_view, StorageClass::Output),
                                          first_free_location(fragment_view, StorageClass::Input));
  std::optional<uint32_t> numbers;
  if (last->bit == VK_SHADER_STAGE_VERTEX_BIT && free_location < features.varying_locations) numbers = free_location;

  if (changes.vertex == Changes::Vertex::record) {
    take(last->bit, recording_vertex(earlier, address, features.draw_index, multiview));
  } else if (changes.vertex == Changes::Vertex::feedback) {
    take(last->bit, feeding_back(earlier, features.feedback_stride, numbers, features.draw_index));
    variant.numbered = numbers.has_value();
  } else if (numbers && changes.fragment >= Changes::Fragment::outputs) {
    take(last->bit, with_numbers(earlier, *numbers, features.draw_index));
    sources.numbers = numbers;
    variant.numbered = true;
  }
  if (!has_fragments) return code;
  variant.early_tests = fragment_view.has_mode(spv::ExecutionMode::EarlyFragmentTests);
  take(fragment_bit, changes.fragment == Changes::Fragment::late_tests ? with_late_tests(fragment, changes.only)
                     : changes.fragment == Changes::Fragment::flat     ? flat(fragment)
                     : changes.fragment == Changes::Fragment::counts   ? counting(fragment, address, changes.counting)
                     : changes.fragment == Changes::Fragment::marks    ? marking(fragment, sources, changes.only)
                     : changes.fragment == Changes::Fragment::outputs  ? recording_outputs(fragment, sources)
                                                                       : recording_inputs(fragment, sources));
  return code;
}

Result<void> Variants::make_pipeline(const DrawSetup& setup, const Code& code, Variant& variant) {
  const Gpu& gpu = replayer_.device().gpu();
  Arena arena;
  WholePipeline whole = TRY(whole_pipeline(replayer_.objects(), *setup.program, arena));
  const bool keeps_own = variant.changes.fragment == Changes::Fragment::own;
  // Lavapipe of Mesa 22 crashes on a fragment shader in a pipeline that rasterises nothing.
  if (variant.changes.no_rasterising || (!keeps_own && (!code.contains(fragment_bit) || variant.changes.empty_shader)))
    std::erase_if(whole.stages, [](const auto& stage) { return stage.stage == fragment_bit; });

  Owner modules(gpu);
  for (const auto& [bit, words] : code) {
    auto stage = std::ranges::find(whole.stages, bit, &VkPipelineShaderStageCreateInfo::stage);
    if (stage == whole.stages.end()) {
      stage = whole.stages.insert(
          stage, {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = bit, .pName = "main"});
    }
    remove_from_chain(&*stage, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    stage->module = TRY(modules.create(
        gpu.vk->vkCreateShaderModule, gpu.vk->vkDestroyShaderModule,
        {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, std::span(words).size_bytes(), words.data()},
        "vkCreateShaderModule"));
  }
  if (!whole.always_discards()) {
    change_rasterisation(whole, setup, variant.changes, arena);
    if (discards_by_command(replayer_.device(), setup, variant.changes))
      whole.dynamic.insert(VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE);
    change_tests(whole, variant.changes, arena);
    if (!variant.changes.writes) mask_colors(whole, setup, arena);
  }
  TRY(check(
      gpu.vk->vkCreateGraphicsPipelines(gpu.device, VK_NULL_HANDLE, 1, whole.finish(arena), nullptr, &variant.pipeline),
      "vkCreateGraphicsPipelines"));
  owner_.adopt(variant.pipeline, gpu.vk->vkDestroyPipeline);
  return {};
}

Result<void> Variants::make_shaders(const DrawSetup& setup, const Code& code, Variant& variant) {
  const Gpu& gpu = replayer_.device().gpu();
  const Stage* own_fragment = variant.changes.empty_shader ? nullptr : stage_of(*setup.program, fragment_bit);
  const Stage* last = last_before_rasterisation(*setup.program);
  if (last == nullptr)
    return fail("the draw has no vertex or mesh shader; check the program with the validation layer");
  if (variant.changes.fragment != Changes::Fragment::own) {
    variant.stages.push_back(fragment_bit);
    variant.shaders.push_back(VK_NULL_HANDLE);
  }

  for (const auto& [bit, words] : code) {
    const bool stands_in = bit == fragment_bit && own_fragment == nullptr;
    Arena arena;
    const CallRef creation =
        TRY(replayer_.objects().creation_of((stands_in ? last : stage_of(*setup.program, bit))->object, arena));
    VkShaderCreateInfoEXT info = *creation.get<args::vkCreateShadersEXT>().pCreateInfos;
    if (stands_in) {
      // Shaders that are bound together must have the same layouts.
      info = {.sType = info.sType,
              .stage = fragment_bit,
              .codeType = VK_SHADER_CODE_TYPE_SPIRV_EXT,
              .pName = "main",
              .setLayoutCount = info.setLayoutCount,
              .pSetLayouts = info.pSetLayouts,
              .pushConstantRangeCount = info.pushConstantRangeCount,
              .pPushConstantRanges = info.pPushConstantRanges};
    }
    if (bit == last->bit) info.nextStage |= fragment_bit;
    info.codeSize = std::span(words).size_bytes();
    info.pCode = words.data();
    if (bit != fragment_bit || variant.stages.empty()) {
      variant.stages.push_back(bit);
      variant.shaders.emplace_back();
    }
    VkShaderEXT& made = bit == fragment_bit ? variant.shaders.front() : variant.shaders.back();
    TRY(check(gpu.vk->vkCreateShadersEXT(gpu.device, 1, &info, nullptr, &made), "vkCreateShadersEXT"));
    owner_.adopt(made, gpu.vk->vkDestroyShaderEXT);
  }
  return {};
}

Result<const Variant*> Variants::find(const DrawSetup& setup, const Changes& changes, uint64_t address) {
  // Where the program discards by dynamic state, a draw that does needs no fragment shader.
  Changes needed = changes;
  if (setup.state.rasterizer_discard) needed.fragment = Changes::Fragment::none;
  const std::tuple key{setup.program, needed, setup.pass.view_mask != 0, setup.pass.layers > 1,
                       setup.state.viewports.size() > 1};
  if (const auto found = all_.find(key); found != all_.end()) return &found->second;

  Variant variant{.changes = needed};
  const Code code = TRY(edit_shaders(setup, address, variant));
  TRY(setup.program->pipeline != ObjectId::none ? make_pipeline(setup, code, variant)
                                                : make_shaders(setup, code, variant));
  return &all_.emplace(key, std::move(variant)).first->second;
}

void Variants::bind(const Variant& variant, const DrawSetup& setup, std::optional<VkRect2D> scissor) {
  const DeviceFunctions& vk = *replayer_.device().gpu().vk;
  VkCommandBuffer commands = replayer_.transfer().batch().commands();
  if (variant.pipeline != VK_NULL_HANDLE) {
    vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, variant.pipeline);
    if (discards_by_command(replayer_.device(), setup, variant.changes))
      vk.vkCmdSetRasterizerDiscardEnable(commands, VK_TRUE);
  } else {
    if (!variant.stages.empty())
      vk.vkCmdBindShadersEXT(commands, variant.stages.size(), variant.stages.data(), variant.shaders.data());
    set_changes(vk, commands, setup, variant.changes);
  }
  std::vector<VkRect2D> scissors = setup.state.scissors;
  if (scissors.empty() || setup.state.rasterizer_discard) return;
  if (scissor) std::ranges::fill(scissors, *scissor);
  if (setup.state.counts_scissors) {
    vk.vkCmdSetScissorWithCount(commands, scissors.size(), scissors.data());
  } else {
    vk.vkCmdSetScissor(commands, 0, scissors.size(), scissors.data());
  }
}

void Variants::trim() {
  const auto is_edited = [](const auto& entry) { return entry.second.changes != Changes{}; };
  if (all_.size() <= most_kept || std::cmp_less_equal(std::ranges::count_if(all_, is_edited), most_kept)) return;
  clear();
}

void Variants::clear() {
  all_.clear();
  owner_.clear();
}

}  // namespace gpuwhy::probe
