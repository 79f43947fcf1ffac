#include "renderer.h"

#include "blur_down_frag.spv.h"
#include "blur_up_frag.spv.h"
#include "blur_wide_frag.spv.h"
#include "lighting_frag.spv.h"
#include "lighting_vert.spv.h"
#include "screen_vert.spv.h"
#include "shadow_vert.spv.h"
#include "sky_frag.spv.h"
#include "tonemap_frag.spv.h"

namespace demo {
namespace {

using namespace kit;

constexpr VkExtent3D picture_extent{picture_width, picture_height, 1};
constexpr VkFormat hdr_format = VK_FORMAT_R16G16B16A16_SFLOAT;
constexpr VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_4_BIT;
constexpr uint32_t bloom_levels = 5;
constexpr VkImageLayout readable = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
constexpr VkAttachmentLoadOp overwritten = VK_ATTACHMENT_LOAD_OP_DONT_CARE;
constexpr VkAttachmentStoreOp discarded = VK_ATTACHMENT_STORE_OP_DONT_CARE;
constexpr VkClearValue farthest{.depthStencil = {1, 0}};

Image make_hdr_target(Gpu& gpu, const std::string& name, uint32_t halvings) {
  return make_image(gpu, {.name = name,
                          .format = hdr_format,
                          .extent = {picture_width >> halvings, picture_height >> halvings, 1},
                          .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT});
}

}  // namespace

Renderer::Renderer(Bug bug) : screen_vertex_(make_shader(gpu_, "screen.vert", screen_vert)) {
  Meshes meshes = make_meshes();
  plant(bug, meshes);
  ranges_ = meshes.ranges;
  vertices_ =
      upload_buffer(gpu_, "Vertices", std::as_bytes(std::span(meshes.vertices)), VK_BUFFER_USAGE_VERTEX_BUFFER_BIT);
  indices_ = upload_buffer(gpu_, "Indices", std::as_bytes(std::span(meshes.indices)), VK_BUFFER_USAGE_INDEX_BUFFER_BIT);
  uniforms_ = make_buffer(gpu_, "Scene uniforms", sizeof(Scene), VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, Memory::mapped);
  prepare_shadow();
  prepare_lighting();
  prepare_bloom(bug);
  prepare_tonemap();
}

void Renderer::prepare_shadow_map() {
  shadow_map_ = make_image(gpu_, {.name = "Shadow map",
                                  .format = VK_FORMAT_D16_UNORM,
                                  .extent = {1024, 1024, 1},
                                  .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT});
  shadow_pass_ = make_pass(gpu_, "Shadow pass", {{.image = &shadow_map_, .after = readable}});
}

void Renderer::prepare_shadow() {
  prepare_shadow_map();
  shadow_set_ = make_set(gpu_, "Shadow inputs", {uniform(uniforms_)});
  shadow_pipeline_ = make_pipeline(gpu_, {.name = "Shadow pipeline",
                                          .layout = make_layout(gpu_, {shadow_set_.layout}),
                                          .vertex = make_shader(gpu_, "shadow.vert", shadow_vert),
                                          .render_pass = shadow_pass_.render_pass,
                                          .vertex_vec3s = 2,
                                          .cull = VK_CULL_MODE_BACK_BIT,
                                          .depth_test = VK_COMPARE_OP_LESS,
                                          .depth_write = true});
}

void Renderer::prepare_lighting() {
  const Image color = make_image(gpu_, {.name = "HDR color 4x",
                                        .format = hdr_format,
                                        .extent = picture_extent,
                                        .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                        .samples = samples});
  const Image depth = make_image(gpu_, {.name = "Depth 4x",
                                        .format = depth_stencil_format(gpu_),
                                        .extent = picture_extent,
                                        .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
                                        .samples = samples});
  hdr_ = make_hdr_target(gpu_, "HDR color", 0);
  lighting_pass_ = make_pass(gpu_, "Lighting pass",
                             {{.image = &color, .store = discarded},
                              {.image = &depth, .store = discarded},
                              {.image = &hdr_, .load = overwritten, .after = readable, .resolve = true}});
  lighting_set_ = make_set(gpu_, "Lighting inputs",
                           {uniform(uniforms_), sampled(shadow_map_, make_sampler(gpu_, VK_FILTER_LINEAR, true))});
  VkPipelineLayout layout = make_layout(gpu_, {lighting_set_.layout});
  material_ = {.name = "Lighting pipeline",
               .layout = layout,
               .vertex = make_shader(gpu_, "lighting.vert", lighting_vert),
               .fragment = make_shader(gpu_, "lighting.frag", lighting_frag),
               .render_pass = lighting_pass_.render_pass,
               .vertex_vec3s = 2,
               .cull = VK_CULL_MODE_BACK_BIT,
               .samples = samples,
               .depth_test = VK_COMPARE_OP_LESS,
               .depth_write = true};
  lighting_pipeline_ = make_pipeline(gpu_, material_);
  sky_pipeline_ = make_pipeline(gpu_, {.name = "Sky pipeline",
                                       .layout = layout,
                                       .vertex = screen_vertex_,
                                       .fragment = make_shader(gpu_, "sky.frag", sky_frag),
                                       .render_pass = lighting_pass_.render_pass,
                                       .samples = samples,
                                       .depth_test = VK_COMPARE_OP_LESS_OR_EQUAL});
}

// Each level is a blurred half of the one above. On the way back up, each is added to the one above.
void Renderer::prepare_bloom(Bug bug) {
  std::vector levels = {hdr_};
  for (uint32_t level = 1; level <= bloom_levels; ++level)
    levels.push_back(make_hdr_target(gpu_, "Bloom " + std::to_string(level), level));
  bloom_ = levels[1];
  std::vector<Set> sets;
  sets.reserve(levels.size());
  for (const Image& level : levels)
    sets.push_back(make_set(gpu_, level.desc.name + " input", {sampled(level, bilinear_)}));

  VkPipelineLayout layout = make_layout(gpu_, {sets.front().layout});
  VkRenderPass down_pass =
      make_render_pass(gpu_, "Downsample pass", {{.image = &bloom_, .load = overwritten, .after = readable}});
  VkRenderPass up_pass = make_render_pass(gpu_, "Upsample pass", {kept(bloom_, readable)});
  VkShaderModule blur = bug == Bug::slow ? make_shader(gpu_, "blur_wide.frag", blur_wide_frag)
                                         : make_shader(gpu_, "blur_down.frag", blur_down_frag);
  const Pipeline down = make_pipeline(gpu_, {.name = "Downsample pipeline",
                                             .layout = layout,
                                             .vertex = screen_vertex_,
                                             .fragment = blur,
                                             .render_pass = down_pass});
  const Pipeline up = make_pipeline(gpu_, {.name = "Upsample pipeline",
                                           .layout = layout,
                                           .vertex = screen_vertex_,
                                           .fragment = make_shader(gpu_, "blur_up.frag", blur_up_frag),
                                           .render_pass = up_pass,
                                           .additive = true});
  for (uint32_t level = 1; level <= bloom_levels; ++level) {
    bloom_filters_.push_back(
        {"Downsample " + std::to_string(level), make_pass(gpu_, down_pass, {&levels[level]}), down, sets[level - 1]});
  }
  for (uint32_t level = bloom_levels - 1; level >= 1; --level) {
    bloom_filters_.push_back(
        {"Upsample " + std::to_string(level), make_pass(gpu_, up_pass, {&levels[level]}), up, sets[level + 1]});
  }
}

void Renderer::prepare_tonemap() {
  const Set inputs = make_set(gpu_, "Tonemap inputs", {sampled(hdr_, bilinear_), sampled(bloom_, bilinear_)});
  VkRenderPass render_pass = make_render_pass(
      gpu_, "Tonemap pass",
      {{.image = &window_.images.front(), .load = overwritten, .after = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR}});
  const Pipeline pipeline = make_pipeline(gpu_, {.name = "Tonemap pipeline",
                                                 .layout = make_layout(gpu_, {inputs.layout}),
                                                 .vertex = screen_vertex_,
                                                 .fragment = make_shader(gpu_, "tonemap.frag", tonemap_frag),
                                                 .render_pass = render_pass});
  for (const Image& image : window_.images)
    tonemaps_.push_back({"Tonemap", make_pass(gpu_, render_pass, {&image}), pipeline, inputs});
}

void Renderer::load_materials() {
  constexpr int materials = 80;
  PipelineDesc desc = material_;
  for (int i = 0; i < materials; ++i) {
    desc.name = "Material " + std::to_string(i);
    make_pipeline(gpu_, desc);
  }
}

void Renderer::renew_shadow_map() {
  gpu_.wait();
  const Image old = shadow_map_;
  prepare_shadow_map();
  destroy(gpu_, old);
}

void Renderer::render(const World& world) {
  const uint32_t index = window_.acquire();
  uniforms_.as<Scene>().front() = world.scene;

  Gpu::begin(cmd_);
  const VkDeviceSize start = 0;
  vkCmdBindVertexBuffers(cmd_, 0, 1, &vertices_.handle, &start);
  vkCmdBindIndexBuffer(cmd_, indices_.handle, start, VK_INDEX_TYPE_UINT32);
  gpu_.marked(cmd_, "Shadow", [&] { record_shadow(world); });
  gpu_.marked(cmd_, "Lighting", [&] { record_lighting(world); });
  gpu_.marked(cmd_, "Bloom", [&] {
    for (const Filter& filter : bloom_filters_) record(filter);
  });
  record(tonemaps_[index]);
  Gpu::end(cmd_);

  window_.submit({cmd_});
  window_.present();
}

void Renderer::record_shadow(const World& world) const {
  shadow_pass_.begin(cmd_, {farthest});
  shadow_pipeline_.bind(cmd_, shadow_set_);
  for (const Object& object : world.objects)
    if (object.instance.glow == 0 && object.shape != Shape::floor) record(object, shadow_pipeline_);
  vkCmdEndRenderPass(cmd_);
}

void Renderer::record_lighting(const World& world) const {
  lighting_pass_.begin(cmd_, {{.color = {.float32 = {0, 0, 0, 1}}}, farthest});
  lighting_pipeline_.bind(cmd_, lighting_set_);
  for (const Object& object : world.objects) record(object, lighting_pipeline_);
  gpu_.marked(cmd_, "Sky", [&] {
    sky_pipeline_.bind(cmd_);
    vkCmdDraw(cmd_, 3, 1, 0, 0);
  });
  vkCmdEndRenderPass(cmd_);
}

void Renderer::record(const Object& object, const Pipeline& pipeline) const {
  gpu_.marked(cmd_, object.name, [&] {
    const Meshes::Range range = ranges_[static_cast<size_t>(object.shape)];
    push(cmd_, pipeline.layout, object.instance);
    vkCmdDrawIndexed(cmd_, range.index_count, 1, range.first_index, 0, 0);
  });
}

void Renderer::record(const Filter& filter) const {
  gpu_.marked(cmd_, filter.name, [&] {
    filter.pass.begin(cmd_);
    filter.pipeline.bind(cmd_, filter.inputs);
    vkCmdDraw(cmd_, 3, 1, 0, 0);
    vkCmdEndRenderPass(cmd_);
  });
}

}  // namespace demo
