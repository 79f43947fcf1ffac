#include <deque>

#include "webgpu/player/resources.h"
#include "wgsl/constants.h"
#include "wgsl/rewrite.h"

namespace gpuwhy::webgpu::player {
namespace {

constexpr std::string_view vertex_formats =
    "uint8 uint8x2 uint8x4 sint8 sint8x2 sint8x4 unorm8 unorm8x2 unorm8x4 snorm8 snorm8x2 snorm8x4 uint16 uint16x2 "
    "uint16x4 sint16 sint16x2 sint16x4 unorm16 unorm16x2 unorm16x4 snorm16 snorm16x2 snorm16x4 float16 float16x2 "
    "float16x4 float32 float32x2 float32x3 float32x4 uint32 uint32x2 uint32x3 uint32x4 sint32 sint32x2 sint32x3 "
    "sint32x4 "
    "unorm10-10-10-2 unorm8x4-bgra";
constexpr std::string_view blend_factors =
    "zero one src one-minus-src src-alpha one-minus-src-alpha dst one-minus-dst dst-alpha one-minus-dst-alpha "
    "src-alpha-saturated constant one-minus-constant src1 one-minus-src1 src1-alpha one-minus-src1-alpha";

// Turns the parts of a pipeline's descriptor into wgpu's, and keeps what they point to.
// wgpu takes no holes among a pipeline's vertex buffers, so it gets only those that are read.
std::vector<uint32_t> read_slots(const Json& layouts) {
  std::vector<uint32_t> slots;
  for (uint32_t slot = 0; slot < items(layouts).size(); ++slot) {
    if (!items(at(layouts[slot], "attributes")).empty()) slots.push_back(slot);
  }
  return slots;
}

class Parts {
 public:
  explicit Parts(Gpu& gpu) : gpu_(gpu) {}

  template <class State>
  State stage(const Json& given, WGPUShaderModule module) {
    std::vector<WGPUConstantEntry>& constants = constants_.emplace_back();
    if (const Json& values = at(given, "constants"); values.is_object()) {
      for (const auto& [name, value] : values.get_ref<const Json::object_t&>())
        constants.push_back({nullptr, view_of(name), real_in(value)});
    }
    const Json& entry = at(given, "entryPoint");
    return {nullptr, module, entry.is_string() ? view_of(text_in(entry)) : WGPUStringView{nullptr, WGPU_STRLEN},
            constants.size(), constants.data()};
  }

  void add_buffers(const Json& given, WGPUVertexState& state) {
    for (const uint32_t slot : read_slots(given)) {
      const Json& one = given[slot];
      std::vector<WGPUVertexAttribute>& attributes = attributes_.emplace_back();
      for (const Json& attribute : items(at(one, "attributes"))) {
        attributes.push_back({gpu_.pick(at(attribute, "format"), "", vertex_formats, WGPUVertexFormat_Uint8),
                              whole_in(at(attribute, "offset")), u32_in(at(attribute, "shaderLocation"))});
      }
      buffers_.push_back({gpu_.pick(at(one, "stepMode"), "vertex", "vertex instance", WGPUVertexStepMode_Vertex),
                          whole_in(at(one, "arrayStride")), attributes.size(), attributes.data()});
    }
    state.bufferCount = buffers_.size();
    state.buffers = buffers_.data();
  }

  void add_targets(const Json& given, WGPUFragmentState& state) {
    for (const Json& one : items(given)) {
      WGPUColorTargetState& target = targets_.emplace_back();
      if (!one.is_object()) continue;
      target.format = gpu_.format_named(text_in(at(one, "format")));
      target.writeMask = u32_in(at(one, "writeMask"), WGPUColorWriteMask_All) & WGPUColorWriteMask_All;
      if (const Json& blend = at(one, "blend"); blend.is_object())
        target.blend = &blends_.emplace_back(blending(at(blend, "color")), blending(at(blend, "alpha")));
    }
    state.targetCount = targets_.size();
    state.targets = targets_.data();
  }

  WGPUPrimitiveState primitive(const Json& given) {
    const Json& strip = at(given, "stripIndexFormat");
    return {
        nullptr,
        gpu_.pick(at(given, "topology"), "triangle-list",
                  "point-list line-list line-strip triangle-list triangle-strip", WGPUPrimitiveTopology_PointList),
        strip.is_string() ? gpu_.pick(strip, "", "uint16 uint32", WGPUIndexFormat_Uint16) : WGPUIndexFormat_Undefined,
        gpu_.pick(at(given, "frontFace"), "ccw", "ccw cw", WGPUFrontFace_CCW),
        gpu_.pick(at(given, "cullMode"), "none", "none front back", WGPUCullMode_None),
        is_set(at(given, "unclippedDepth"))};
  }

  WGPUDepthStencilState depth_stencil(const Json& given) {
    return {nullptr,
            gpu_.format_named(text_in(at(given, "format"))),
            is_set(at(given, "depthWriteEnabled")) ? WGPUOptionalBool_True : WGPUOptionalBool_False,
            gpu_.comparison(at(given, "depthCompare")),
            face(at(given, "stencilFront")),
            face(at(given, "stencilBack")),
            u32_in(at(given, "stencilReadMask"), UINT32_MAX),
            u32_in(at(given, "stencilWriteMask"), UINT32_MAX),
            static_cast<int32_t>(real_in(at(given, "depthBias"))),
            static_cast<float>(real_in(at(given, "depthBiasSlopeScale"))),
            static_cast<float>(real_in(at(given, "depthBiasClamp")))};
  }

 private:
  WGPUBlendComponent blending(const Json& given) {
    return {gpu_.pick(at(given, "operation"), "add", "add subtract reverse-subtract min max", WGPUBlendOperation_Add),
            gpu_.pick(at(given, "srcFactor"), "one", blend_factors, WGPUBlendFactor_Zero),
            gpu_.pick(at(given, "dstFactor"), "zero", blend_factors, WGPUBlendFactor_Zero)};
  }

  WGPUStencilFaceState face(const Json& given) {
    const auto operation = [&](std::string_view key) {
      return gpu_.pick(at(given, key), "keep",
                       "keep zero replace invert increment-clamp decrement-clamp increment-wrap decrement-wrap",
                       WGPUStencilOperation_Keep);
    };
    return {gpu_.comparison(at(given, "compare")), operation("failOp"), operation("depthFailOp"), operation("passOp")};
  }

  Gpu& gpu_;
  std::deque<std::vector<WGPUConstantEntry>> constants_;
  std::deque<std::vector<WGPUVertexAttribute>> attributes_;
  std::deque<WGPUBlendState> blends_;
  std::vector<WGPUVertexBufferLayout> buffers_;
  std::vector<WGPUColorTargetState> targets_;
};

}  // namespace

WGPUShaderModule Resources::module(ObjectId id) {
  return once(modules_, id, [&](const Json& given, WGPUStringView) {
    // The label becomes the name of the source file.
    const std::string name = objects_[id].name.empty() ? objects_[id].label() : objects_[id].name;
    const size_t errors_before = gpu_.errors.size();
    const std::string_view code = text_in(at(given, "code"));
    WGPUShaderModule made = nullptr;
    for (const bool keep_names : {true, false}) {
      for (const bool late_constants : {false, true}) {
        gpu_.errors.resize(errors_before);
        made =
            gpu_.compile(wgsl::for_replay(late_constants ? wgsl::with_late_constants(code) : code, keep_names), name);
        if (gpu_.errors.size() == errors_before) return made;
      }
    }
    gpu_.blame(errors_before, "wgpu's compiler lacks some WGSL that browsers take");
    return made;
  });
}

std::vector<uint32_t> Resources::vertex_slots_of(ObjectId pipeline) {
  return read_slots(at(at(objects_[pipeline].descriptor(), "vertex"), "buffers"));
}

WGPURenderPipeline Resources::render_pipeline(ObjectId id) {
  return once(render_pipelines_, id, [&](const Json& given, WGPUStringView label) {
    Parts parts(gpu_);
    const Json& vertex = at(given, "vertex");
    const Json& samples = at(given, "multisample");
    WGPURenderPipelineDescriptor descriptor{
        .label = label,
        .layout = pipeline_layout(at(given, "layout")),
        .vertex = parts.stage<WGPUVertexState>(vertex, module(id_in(at(vertex, "module")))),
        .primitive = parts.primitive(at(given, "primitive")),
        .multisample = {nullptr, u32_in(at(samples, "count"), 1), u32_in(at(samples, "mask"), UINT32_MAX),
                        is_set(at(samples, "alphaToCoverageEnabled"))}};
    parts.add_buffers(at(vertex, "buffers"), descriptor.vertex);
    WGPUDepthStencilState tests{};
    if (const Json& part = at(given, "depthStencil"); part.is_object())
      descriptor.depthStencil = &(tests = parts.depth_stencil(part));
    WGPUFragmentState fragment{};
    if (const Json& part = at(given, "fragment"); part.is_object()) {
      descriptor.fragment = &(fragment = parts.stage<WGPUFragmentState>(part, module(id_in(at(part, "module")))));
      parts.add_targets(at(part, "targets"), fragment);
    }
    return wgpuDeviceCreateRenderPipeline(gpu_.device, &descriptor);
  });
}

WGPUComputePipeline Resources::compute_pipeline(ObjectId id) {
  return once(compute_pipelines_, id, [&](const Json& given, WGPUStringView label) {
    Parts parts(gpu_);
    const Json& stage = at(given, "compute");
    const WGPUComputePipelineDescriptor descriptor{
        nullptr, label, pipeline_layout(at(given, "layout")),
        parts.stage<WGPUProgrammableStageDescriptor>(stage, module(id_in(at(stage, "module"))))};
    return wgpuDeviceCreateComputePipeline(gpu_.device, &descriptor);
  });
}

}  // namespace gpuwhy::webgpu::player
