#include "probe/draw_setup.h"

#include "analysis/settings.h"
#include "probe/shader_editor.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;
using analysis::element;

uint64_t enumerator(const std::string& name) {
  static const auto all = [] {
    std::unordered_map<std::string_view, uint64_t> values;
    for (const schema::Enumeration& enumeration : schema::enumerations) {
      for (const schema::Enumerator& one : enumeration.values) values.emplace(one.name, one.value);
    }
    return values;
  }();
  const auto found = all.find(name);
  return found != all.end() ? found->second : 0;
}

// Of a number, an enumerator or a list of flags, as the codec describes them.
uint32_t number_in(const Json& value) {
  if (value.is_string()) return enumerator(value.get_ref<const std::string&>());
  if (value.is_number_integer()) return static_cast<uint32_t>(value.get<int64_t>());
  uint32_t bits = 0;
  for (size_t index = 0; value.is_array() && index < value.size(); ++index) bits |= number_in(value[index]);
  return bits;
}

float real_in(const Json& value) {
  return value.is_number() ? value.get<float>() : value.is_string() ? NAN : 0;
}

const Json& part(const Json& whole, const char* name) {
  static const Json none;
  return whole.is_object() && whole.contains(name) ? whole[name] : none;
}

class Settings {
 public:
  Settings(const analysis::BoundState& state, const analysis::Program& program) : state_(state), program_(program) {}

  const Json& operator[](std::string_view name) const { return state_.setting(program_, index_of(name)); }
  [[nodiscard]] bool on(std::string_view name) const { return analysis::is_on((*this)[name]); }
  template <class T>
  void read(T& into, std::string_view name) const {
    into = static_cast<T>(number_in((*this)[name]));
  }
  [[nodiscard]] size_t count(std::string_view name) const {
    const size_t index = index_of(name);
    const size_t given = (*this)[name].size();
    return index < program_.settings.size() ? std::min<size_t>(program_.settings[index].count.value_or(given), given)
                                            : 0;
  }
  [[nodiscard]] bool has_dynamic_count(std::string_view name) const {
    return index_of(name) < program_.settings.size() && !program_.settings[index_of(name)].count;
  }

 private:
  static size_t index_of(std::string_view name) {
    static const auto all = [] {
      std::unordered_map<std::string_view, size_t> indices;
      for (const analysis::Setting& setting : analysis::settings()) indices.emplace(setting.name, indices.size());
      return indices;
    }();
    return all.at(name);
  }

  const analysis::BoundState& state_;
  const analysis::Program& program_;
};

void read_raster(const Settings& settings, FixedState& state) {
  state.rasterizer_discard = settings.on("rasterizer_discard");
  settings.read(state.topology, "topology");
  settings.read(state.polygon_mode, "polygon_mode");
  settings.read(state.cull, "cull_mode");
  settings.read(state.front_face, "front_face");
  for (size_t index = 0; index < settings.count("viewports"); ++index) {
    const auto of = [&](const char* name) { return real_in(part(element(settings["viewports"], index), name)); };
    state.viewports.push_back({of("x"), of("y"), of("width"), of("height"), of("minDepth"), of("maxDepth")});
  }
  for (size_t index = 0; index < settings.count("scissors"); ++index) {
    const auto of = [&](const char* half, const char* name) {
      return number_in(part(part(element(settings["scissors"], index), half), name));
    };
    state.scissors.push_back({{static_cast<int32_t>(of("offset", "x")), static_cast<int32_t>(of("offset", "y"))},
                              {of("extent", "width"), of("extent", "height")}});
  }
  state.counts_scissors = settings.has_dynamic_count("scissors");
  state.depth_clamp = settings.on("depth_clamp");
  state.depth_clip = settings["depth_clip"].is_null() ? !state.depth_clamp : settings.on("depth_clip");
  state.negative_one_to_one = settings.on("negative_one_to_one");

  state.samples = std::clamp(number_in(settings["samples"]), 1U, 32U);
  const Json& mask = settings["sample_mask"];
  if (!mask.empty()) state.sample_mask = number_in(mask.is_array() ? mask[0] : mask);
  state.custom_sample_locations = settings.on("custom_sample_locations");
  state.alpha_to_coverage = settings.on("alpha_to_coverage");
  state.alpha_to_one = settings.on("alpha_to_one");
}

void read_tests(const Settings& settings, bool has_depth, bool has_stencil, FixedState& state) {
  state.depth_test = has_depth && settings.on("depth_test");
  state.depth_write = state.depth_test && settings.on("depth_write");
  settings.read(state.depth_compare, "depth_compare");
  state.bounds_test = has_depth && settings.on("depth_bounds_test");
  state.bounds = {real_in(settings["min_depth_bound"]), real_in(settings["max_depth_bound"])};
  state.stencil_test = has_stencil && settings.on("stencil_test");
  for (size_t index = 0; state.stencil_test && index < state.faces.size(); ++index) {
    VkStencilOpState& face = state.faces[index];
    const std::string prefix = index == 0 ? "stencil_front_" : "stencil_back_";
    settings.read(face.compareOp, prefix + "compare");
    settings.read(face.reference, prefix + "reference");
    settings.read(face.compareMask, prefix + "compare_mask");
    settings.read(face.writeMask, prefix + "write_mask");
    settings.read(face.passOp, prefix + "pass");
    settings.read(face.failOp, prefix + "fail");
    settings.read(face.depthFailOp, prefix + "depth_fail");
  }
}

void read_blending(const Settings& settings, size_t colors, FixedState& state) {
  for (size_t index = 0; index < colors; ++index) {
    VkPipelineColorBlendAttachmentState& blend = state.blends.emplace_back();
    const auto read = [&]<class T>(T& into, std::string_view name) {
      into = static_cast<T>(number_in(element(settings[name], index)));
    };
    if (element(settings["color_write"], index) != false) read(blend.colorWriteMask, "color_write_mask");
    if (!analysis::is_on(element(settings["blend"], index))) continue;
    blend.blendEnable = VK_TRUE;
    read(blend.srcColorBlendFactor, "blend_color_source");
    read(blend.dstColorBlendFactor, "blend_color_destination");
    read(blend.colorBlendOp, "blend_color_op");
    read(blend.srcAlphaBlendFactor, "blend_alpha_source");
    read(blend.dstAlphaBlendFactor, "blend_alpha_destination");
    read(blend.alphaBlendOp, "blend_alpha_op");
    if (const Json& advanced = part(element(settings["blend_advanced"], index), "advancedBlendOp"); !advanced.is_null())
      blend.colorBlendOp = static_cast<VkBlendOp>(number_in(advanced));
  }
  for (size_t index = 0; index < state.blend_constants.size(); ++index)
    state.blend_constants[index] = real_in(element(settings["blend_constants"], index));
  if (settings.on("logic")) settings.read(state.logic_op.emplace(), "logic_op");
}

bool gives_triangles(const analysis::Program& program, VkPrimitiveTopology topology, analysis::Programs& programs) {
  using enum spv::ExecutionMode;
  std::optional<bool> triangles;
  for (const analysis::Stage& stage : program.stages) {
    if (stage.bit == VK_SHADER_STAGE_VERTEX_BIT || stage.bit == VK_SHADER_STAGE_FRAGMENT_BIT) continue;
    // Either stage of tessellation may hold its modes.
    if (stage.bit != VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT || !triangles) triangles = true;
    const Result<spirv::Shader> shader = programs.shader_of(stage);
    if (!shader) continue;
    const ShaderEditor modes(*shader);
    for (const auto mode : {PointMode, Isolines, OutputPoints, OutputLineStrip, OutputLinesEXT}) {
      if (modes.has_mode(mode)) triangles = false;
    }
  }
  return triangles.value_or(topology > VK_PRIMITIVE_TOPOLOGY_LINE_STRIP &&
                            topology != VK_PRIMITIVE_TOPOLOGY_LINE_LIST_WITH_ADJACENCY &&
                            topology != VK_PRIMITIVE_TOPOLOGY_LINE_STRIP_WITH_ADJACENCY);
}

}  // namespace

bool contains(const VkRect2D& rectangle, VkOffset2D pixel) {
  return intersection(rectangle, {pixel, {1, 1}}).extent.width != 0;
}

VkRect2D intersection(const VkRect2D& a, const VkRect2D& b) {
  const VkOffset2D start{std::max(a.offset.x, b.offset.x), std::max(a.offset.y, b.offset.y)};
  const int64_t width = std::min(int64_t{a.offset.x} + a.extent.width, int64_t{b.offset.x} + b.extent.width) - start.x;
  const int64_t height =
      std::min(int64_t{a.offset.y} + a.extent.height, int64_t{b.offset.y} + b.extent.height) - start.y;
  if (width <= 0 || height <= 0) return {};
  return {start, {static_cast<uint32_t>(width), static_cast<uint32_t>(height)}};
}

replay::PictureRequest DrawTarget::at(uint32_t layer, std::optional<VkOffset2D> pixel) const {
  return {.image = image,
          .subresource = {aspect, mip, solid ? 0 : first_layer + layer},
          .slice = solid ? first_layer + layer : 0,
          .pixel = pixel,
          .seen_as = format};
}

std::optional<uint32_t> PassShape::layer_of(const DrawTarget& target, const replay::PictureRequest& spot) const {
  const uint32_t wanted = target.solid ? spot.slice : spot.subresource.layer;
  if (target.image != spot.image || target.aspect != spot.subresource.aspect || target.mip != spot.subresource.mip ||
      wanted < target.first_layer) {
    return std::nullopt;
  }
  const uint32_t layer = wanted - target.first_layer;
  const bool drawn = view_mask != 0 ? layer < 32 && (view_mask >> layer & 1) != 0 : layer < layers;
  return drawn ? std::optional(layer) : std::nullopt;
}

const DrawTarget* DrawSetup::target_at(const replay::PictureRequest& spot) const {
  const auto found =
      std::ranges::find_if(targets, [&](const auto& one) { return pass.layer_of(one, spot).has_value(); });
  return found != targets.end() ? &*found : nullptr;
}

const DrawTarget* DrawSetup::target_with(VkImageAspectFlagBits aspect) const {
  const auto found = std::ranges::find(targets, aspect, &DrawTarget::aspect);
  return found != targets.end() ? &*found : nullptr;
}

PassShape shape_of(const OpenPass& pass) {
  return {pass.area, pass.layers, pass.current().view_mask};
}

std::optional<DrawTarget> target_of(const Execution& execution, uint32_t attachment, VkImageAspectFlagBits aspect) {
  const AttachedImage attached = execution.attached(attachment);
  if (attached.image == nullptr || (attached.range.aspectMask & aspect) == 0) return std::nullopt;
  return DrawTarget{attached.image->id,
                    aspect,
                    attached.view->format,
                    attached.range.baseMipLevel,
                    attached.range.baseArrayLayer,
                    attached.image->info.imageType == VK_IMAGE_TYPE_3D};
}

DrawSetup DrawSetup::of(const analysis::BoundState& state, const analysis::Program& program,
                        analysis::Programs& programs) {
  const OpenPass& pass = *state.execution().pass();
  DrawSetup setup{.program = &program,
                  .pass = shape_of(pass),
                  .subpass = pass.subpass,
                  .conditional = state.condition().has_value()};
  const Subpass& subpass = pass.current();
  const auto add = [&](uint32_t attachment, VkImageAspectFlagBits aspect, uint32_t number = 0) {
    std::optional<DrawTarget> target = target_of(state.execution(), attachment, aspect);
    if (!target) return false;
    target->number = number;
    target->location = number < state.locations().size() ? state.locations()[number] : number;
    setup.targets.push_back(*target);
    return true;
  };
  for (uint32_t number = 0; number < subpass.colors.size(); ++number)
    add(subpass.colors[number], VK_IMAGE_ASPECT_COLOR_BIT, number);
  const bool has_depth = add(subpass.depth, VK_IMAGE_ASPECT_DEPTH_BIT);
  const bool has_stencil = add(subpass.stencil, VK_IMAGE_ASPECT_STENCIL_BIT);

  const Settings settings(state, program);
  read_raster(settings, setup.state);
  setup.state.has_faces = gives_triangles(program, setup.state.topology, programs);
  read_tests(settings, has_depth, has_stencil, setup.state);
  read_blending(settings, subpass.colors.size(), setup.state);
  return setup;
}

}  // namespace gpuwhy::probe
