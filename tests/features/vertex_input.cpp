// Vertex layouts set while recording. Entry k of the mapped buffer "Colors" is 10k+f, k, 0.
//
//   marker      colour        how
//   Mixed       1, 2, 3       a strip, with corners and colours interleaved in "Mixed"
//   Beyond      30+f, 3, 0    both attributes' offsets lie beyond their strides; the colour is per instance
//   Zero        40+f, 4, 0    a colour per vertex, with a stride of 0
//   Restarted   40+f, 4, 0    the same layout; two indexed strips, with a restart between them
//   Strided     1, 2, 3       a pipeline with a fixed layout, whose stride comes with the buffer
#include "recipe.h"

#include "fed_vert.spv.h"
#include "flat_frag.spv.h"

namespace features {
namespace {

struct Feed {
  uint32_t binding, stride, offset;
  VkVertexInputRate rate = VK_VERTEX_INPUT_RATE_VERTEX;
};

void set_layout(const Gpu& gpu, VkCommandBuffer cmd, const Feed& corner, const Feed& color) {
  constexpr VkStructureType binding = VK_STRUCTURE_TYPE_VERTEX_INPUT_BINDING_DESCRIPTION_2_EXT;
  constexpr VkStructureType attribute = VK_STRUCTURE_TYPE_VERTEX_INPUT_ATTRIBUTE_DESCRIPTION_2_EXT;
  const std::array<VkVertexInputBindingDescription2EXT, 2> bindings{
      {{binding, nullptr, corner.binding, corner.stride, corner.rate, 1},
       {binding, nullptr, color.binding, color.stride, color.rate, 1}}};
  const std::array<VkVertexInputAttributeDescription2EXT, 2> attributes{
      {{attribute, nullptr, 0, corner.binding, VK_FORMAT_R32G32_SFLOAT, corner.offset},
       {attribute, nullptr, 1, color.binding, VK_FORMAT_R8G8B8A8_UNORM, color.offset}}};
  PROC(vkCmdSetVertexInputEXT)(cmd, corner.binding == color.binding ? 1 : 2, bindings.data(), 2, attributes.data());
}

}  // namespace

void vertex_input(const Options& options) {
  Stage stage("vertex_input",
              {.extensions = {VK_EXT_VERTEX_INPUT_DYNAMIC_STATE_EXTENSION_NAME},
               .features = {FEATURE(VertexInputDynamicStateFeaturesEXT, VERTEX_INPUT_DYNAMIC_STATE_FEATURES_EXT,
                                    vertexInputDynamicState)}});
  Gpu& gpu = stage.gpu;
  struct Vertex {
    float x, y;
    uint32_t color = texel({1, 2, 3});
  };
  constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT;
  const Buffer mixed =
      upload_buffer(gpu, "Mixed", bytes_of(std::array<Vertex, 4>{{{0, 0}, {1, 0}, {0, 1}, {1, 1}}}), usage);
  const Buffer corners =
      upload_buffer(gpu, "Corners", bytes_of(std::array<float, 12>{9, 9, 9, 9, 0, 0, 1, 0, 0, 1, 1, 1}), usage);
  const Buffer colors = make_buffer(gpu, "Colors", 8 * sizeof(uint32_t), usage, Memory::mapped);
  const Buffer indices = upload_buffer(gpu, "Indices", bytes_of(std::array<uint16_t, 8>{0, 1, 2, 0xffff, 1, 2, 3}),
                                       VK_BUFFER_USAGE_INDEX_BUFFER_BIT);

  Recipe recipe{.layout = make_layout(gpu),
                .stages = {shader_stage(gpu, VK_SHADER_STAGE_VERTEX_BIT, fed_vert),
                           shader_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, flat_frag)}};
  recipe.dynamic.insert(recipe.dynamic.end(),
                        {VK_DYNAMIC_STATE_PRIMITIVE_TOPOLOGY, VK_DYNAMIC_STATE_PRIMITIVE_RESTART_ENABLE,
                         VK_DYNAMIC_STATE_VERTEX_INPUT_EXT});
  const Pipeline loose = recipe.make(gpu, "Dynamic layout");
  recipe.dynamic.back() = VK_DYNAMIC_STATE_VERTEX_INPUT_BINDING_STRIDE;
  recipe.bindings = {{.stride = 4}};  // ignored
  recipe.attributes = {{0, 0, VK_FORMAT_R32G32_SFLOAT, 0}, {1, 0, VK_FORMAT_R8G8B8A8_UNORM, 8}};
  const Pipeline strided = recipe.make(gpu, "Dynamic stride");

  VkCommandBuffer cmd = stage.cmd;
  const auto strip = [&](const char* marker, Rgba expected, const Feed& corner, const Feed& color) {
    stage.step(marker, expected, [&] {
      stage.prepare(loose);
      set_layout(gpu, cmd, corner, color);
      vkCmdDraw(cmd, 4, 1, 0, 0);
    });
  };
  stage.play(options, [&](uint32_t f) {
    for (uint32_t k = 0; k < 8; ++k) colors.as<uint32_t>()[k] = texel({10 * k + f, k, 0});
    const std::array buffers = {mixed.handle, corners.handle, colors.handle};
    const std::array<VkDeviceSize, 3> offsets{0, 0, 4};
    vkCmdBindVertexBuffers(cmd, 0, count(buffers), buffers.data(), offsets.data());
    vkCmdBindIndexBuffer(cmd, indices.handle, 0, VK_INDEX_TYPE_UINT16);
    vkCmdSetPrimitiveTopology(cmd, VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP);
    vkCmdSetPrimitiveRestartEnable(cmd, VK_TRUE);
    stage.render([&] {
      strip("Mixed", {1, 2, 3}, {0, 12, 0}, {0, 12, 8});
      strip("Beyond", {30 + f, 3, 0}, {1, 8, 16}, {2, 4, 8, VK_VERTEX_INPUT_RATE_INSTANCE});
      strip("Zero", {40 + f, 4, 0}, {1, 8, 16}, {2, 0, 12});
      stage.step("Restarted", {40 + f, 4, 0}, [&] {
        stage.prepare(loose);
        vkCmdDrawIndexed(cmd, 7, 1, 0, 0, 0);
      });
      stage.step("Strided", {1, 2, 3}, [&] {
        stage.prepare(strided);
        const VkDeviceSize stride = sizeof(Vertex);
        vkCmdBindVertexBuffers2(cmd, 0, 1, &mixed.handle, offsets.data(), &mixed.size, &stride);
        vkCmdDraw(cmd, 4, 1, 0, 0);
      });
    });
  });
}

}  // namespace features
