// Shader objects. The dispatch Count, itself one, adds 2 to the green in "Tally", which the draws show. Blue is a
// specialisation constant of the fragment shader.
//
//   marker     colour                shaders
//   Linked     10+f, 2(f+1), 1       created together
//   Unlinked   20+f, 2(f+1), 2       created apart
//   Swapped    30+f, 2(f+1), 100+f   the same vertex shader, and a fragment shader that lives within the frame
//   Pipeline   40+f, 0, 0            an ordinary pipeline
//   Again      50+f, 2(f+1), 1       the linked pair, with all state set again
//
// The scene shader_binaries is the same, but each shader is made again from its binary, and the original destroyed.
#include "stage.h"

#include "count_comp.spv.h"
#include "flat_frag.spv.h"
#include "rect_vert.spv.h"
#include "tinted_frag.spv.h"

namespace features {
namespace {

void set_all_state(const Gpu& gpu, VkCommandBuffer cmd) {
  const VkViewport viewport{.width = side, .height = side, .maxDepth = 1};
  const VkRect2D scissor{.extent = size};
  const VkSampleMask samples = 1;
  const VkBool32 off = VK_FALSE;
  const VkColorComponentFlags channels = 0xf;
  vkCmdSetViewportWithCount(cmd, 1, &viewport);
  vkCmdSetScissorWithCount(cmd, 1, &scissor);
  vkCmdSetPrimitiveTopology(cmd, VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST);
  vkCmdSetCullMode(cmd, VK_CULL_MODE_NONE);
  vkCmdSetFrontFace(cmd, VK_FRONT_FACE_CLOCKWISE);
  for (const auto enable : {vkCmdSetPrimitiveRestartEnable, vkCmdSetRasterizerDiscardEnable, vkCmdSetDepthTestEnable,
                            vkCmdSetDepthWriteEnable, vkCmdSetDepthBiasEnable, vkCmdSetStencilTestEnable,
                            PROC(vkCmdSetAlphaToCoverageEnableEXT)})
    enable(cmd, VK_FALSE);
  PROC(vkCmdSetVertexInputEXT)(cmd, 0, nullptr, 0, nullptr);
  PROC(vkCmdSetPolygonModeEXT)(cmd, VK_POLYGON_MODE_FILL);
  PROC(vkCmdSetRasterizationSamplesEXT)(cmd, VK_SAMPLE_COUNT_1_BIT);
  PROC(vkCmdSetSampleMaskEXT)(cmd, VK_SAMPLE_COUNT_1_BIT, &samples);
  PROC(vkCmdSetColorBlendEnableEXT)(cmd, 0, 1, &off);
  PROC(vkCmdSetColorWriteMaskEXT)(cmd, 0, 1, &channels);
}

struct StageSource {
  VkShaderStageFlagBits kind;
  std::span<const uint32_t> code;
};

struct Shaders {
  void bind(const Gpu& gpu, VkCommandBuffer cmd) const {
    PROC(vkCmdBindShadersEXT)(cmd, count(kinds), kinds.data(), handles.data());
  }

  std::vector<VkShaderStageFlagBits> kinds;
  std::vector<VkShaderEXT> handles;
};

struct Compiler {
  std::vector<VkShaderEXT> create(const std::vector<VkShaderCreateInfoEXT>& infos) {
    std::vector<VkShaderEXT> handles(infos.size());
    const VkResult result = PROC(vkCreateShadersEXT)(gpu.device, count(infos), infos.data(), nullptr, handles.data());
    if (result != VK_SUCCESS) die("vkCreateShadersEXT returned " + std::to_string(result));
    for (VkShaderEXT handle : handles) gpu.own(handle, PROC(vkDestroyShaderEXT));
    return handles;
  }

  std::vector<VkShaderEXT> create_again(std::vector<VkShaderCreateInfoEXT> infos,
                                        const std::vector<VkShaderEXT>& originals) {
    std::vector<std::vector<std::max_align_t>> binaries(infos.size());
    for (size_t i = 0; i < infos.size(); ++i) {
      check(PROC(vkGetShaderBinaryDataEXT)(gpu.device, originals[i], &infos[i].codeSize, nullptr));
      binaries[i].resize(infos[i].codeSize / sizeof(std::max_align_t) + 1);
      check(PROC(vkGetShaderBinaryDataEXT)(gpu.device, originals[i], &infos[i].codeSize, binaries[i].data()));
      infos[i].codeType = VK_SHADER_CODE_TYPE_BINARY_EXT;
      infos[i].pCode = binaries[i].data();
      gpu.destroy(originals[i]);
    }
    return create(infos);
  }

  // Several are linked.
  Shaders compile(const std::vector<StageSource>& sources, uint32_t blue = 0) {
    const VkSpecializationMapEntry entry{0, 0, sizeof blue};
    const VkSpecializationInfo constants{1, &entry, sizeof blue, &blue};
    Shaders shaders;
    std::vector<VkShaderCreateInfoEXT> infos;
    for (const auto& [kind, code] : sources) {
      shaders.kinds.push_back(kind);
      infos.push_back({.sType = VK_STRUCTURE_TYPE_SHADER_CREATE_INFO_EXT,
                       .stage = kind,
                       .codeType = VK_SHADER_CODE_TYPE_SPIRV_EXT,
                       .codeSize = code.size_bytes(),
                       .pCode = code.data(),
                       .pName = "main",
                       .setLayoutCount = count(sets),
                       .pSetLayouts = sets.data(),
                       .pushConstantRangeCount = 1,
                       .pPushConstantRanges = &push_range,
                       .pSpecializationInfo = &constants});
      if (sources.size() > 1) infos.back().flags = VK_SHADER_CREATE_LINK_STAGE_BIT_EXT;
      if (kind == VK_SHADER_STAGE_VERTEX_BIT) infos.back().nextStage = VK_SHADER_STAGE_FRAGMENT_BIT;
    }
    shaders.handles = create(infos);
    if (from_binaries) shaders.handles = create_again(infos, shaders.handles);
    return shaders;
  }

  Gpu& gpu;
  std::vector<VkDescriptorSetLayout> sets;
  bool from_binaries;
};

void play(const Options& options, const char* program, bool from_binaries) {
  Stage stage(program, {.extensions = {VK_EXT_SHADER_OBJECT_EXTENSION_NAME},
                        .features = {FEATURE(ShaderObjectFeaturesEXT, SHADER_OBJECT_FEATURES_EXT, shaderObject)}});
  Gpu& gpu = stage.gpu;
  const Buffer tally = upload_buffer(gpu, "Tally", bytes_of(std::array{Rgba{}}), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  const Set set = make_set(gpu, "Tally set", {storage(tally)});
  Compiler compiler{gpu, {make_set_layout(gpu, {}), set.layout}, from_binaries};
  const StageSource vertex{VK_SHADER_STAGE_VERTEX_BIT, rect_vert};
  const StageSource fragment{VK_SHADER_STAGE_FRAGMENT_BIT, tinted_frag};
  const Shaders counter = compiler.compile({{VK_SHADER_STAGE_COMPUTE_BIT, count_comp}});
  const Shaders linked = compiler.compile({vertex, fragment}, 1);
  const Shaders lone_vertex = compiler.compile({vertex});
  const Shaders lone_fragment = compiler.compile({fragment}, 2);
  const Pipeline plain = stage.pipeline("Plain", flat_frag, make_layout(gpu, compiler.sets));

  VkCommandBuffer cmd = stage.cmd;
  stage.play(options, [&](uint32_t f) {
    const Shaders fresh = compiler.compile({fragment}, 100 + f);
    for (const VkPipelineBindPoint point : {VK_PIPELINE_BIND_POINT_COMPUTE, VK_PIPELINE_BIND_POINT_GRAPHICS})
      vkCmdBindDescriptorSets(cmd, point, plain.layout, 1, 1, &set.handle, 0, nullptr);
    gpu.marked(cmd, "Count", [&] {
      counter.bind(gpu, cmd);
      vkCmdDispatch(cmd, 1, 1, 1);
    });
    barrier(cmd);
    const auto paint = [&](const char* marker, const Shaders& shaders, uint32_t red, uint32_t blue) {
      stage.step(marker, {red, 2 * (f + 1), blue}, [&] {
        shaders.bind(gpu, cmd);
        stage.fill(plain, {red});
      });
    };
    stage.render([&] {
      set_all_state(gpu, cmd);
      paint("Linked", linked, 10 + f, 1);
      lone_vertex.bind(gpu, cmd);
      paint("Unlinked", lone_fragment, 20 + f, 2);
      paint("Swapped", fresh, 30 + f, 100 + f);
      stage.step("Pipeline", {40 + f}, [&] {
        plain.bind(cmd);
        set_viewport(cmd, size);
        stage.fill(plain, {40 + f});
      });
      set_all_state(gpu, cmd);
      paint("Again", linked, 50 + f, 1);
    });
    stage.flush();
    gpu.destroy(fresh.handles[0]);
  });
}

}  // namespace

void shader_objects(const Options& options) {
  play(options, "shader_objects", false);
}

void shader_binaries(const Options& options) {
  play(options, "shader_binaries", true);
}

}  // namespace features
