// Calls that each make two draws. Green is 10 times gl_DrawID, and blue is the number of rectangles' worth of vertices
// that the draw skips.
//
//   marker     colours                      how
//   Plain      10+f, 0, 1 and 10+f, 10, 2   vkCmdDrawMultiEXT, with a stride wider than its records
//   Indexed    20+f, 0, 3 and 20+f, 10, 5   each record has its own first index and vertex offset
//   Shared     30+f, 0, 7 and 30+f, 10, 8   one vertex offset overrides theirs
//   Indirect   40+f, 0, 9 and 40+f, 10, f   vkCmdDrawIndirect from a mapped buffer
#include "recipe.h"

#include "flat_frag.spv.h"
#include "numbered_vert.spv.h"

namespace features {

void multi_draw(const Options& options) {
  Stage stage("multi_draw", {.extensions = {VK_EXT_MULTI_DRAW_EXTENSION_NAME},
                             .features = {FEATURE(MultiDrawFeaturesEXT, MULTI_DRAW_FEATURES_EXT, multiDraw),
                                          FEATURE_1_0(multiDrawIndirect), FEATURE_1_1(shaderDrawParameters)}});
  Gpu& gpu = stage.gpu;
  const Pipeline numbered = Recipe{.layout = make_layout(gpu),
                                   .stages = {shader_stage(gpu, VK_SHADER_STAGE_VERTEX_BIT, numbered_vert),
                                              shader_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, flat_frag)}}
                                .make(gpu, "Numbered");
  constexpr std::array<uint16_t, 12> in_order{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const Buffer indices = upload_buffer(gpu, "Indices", bytes_of(in_order), VK_BUFFER_USAGE_INDEX_BUFFER_BIT);
  const Buffer arguments = make_buffer(gpu, "Arguments", 2 * sizeof(VkDrawIndirectCommand),
                                       VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT, Memory::mapped);
  constexpr std::array<VkMultiDrawInfoEXT, 3> spaced{{{6, 6}, {600, 6}, {12, 6}}};
  constexpr std::array<VkMultiDrawIndexedInfoEXT, 2> indexed{{{0, 6, 18}, {6, 6, 24}}};
  constexpr int32_t shared_offset = 42;

  VkCommandBuffer cmd = stage.cmd;
  stage.play(options, [&](uint32_t f) {
    arguments.as<VkDrawIndirectCommand>()[0] = {6, 1, 54, 0};
    arguments.as<VkDrawIndirectCommand>()[1] = {6, 1, 6 * f, 0};
    vkCmdBindIndexBuffer(cmd, indices.handle, 0, VK_INDEX_TYPE_UINT16);
    const auto pair = [&](const char* marker, uint32_t red, uint32_t first, uint32_t second,
                          const Stage::Action& call) {
      stage.wide_step(marker, {{red, 0, first}, {red, 10, second}}, [&] {
        stage.prepare(numbered, {red});
        call();
      });
    };
    const auto draw_indexed = PROC(vkCmdDrawMultiIndexedEXT);
    stage.render([&] {
      pair("Plain", 10 + f, 1, 2, [&] { PROC(vkCmdDrawMultiEXT)(cmd, 2, spaced.data(), 1, 0, 2 * sizeof spaced[0]); });
      pair("Indexed", 20 + f, 3, 5, [&] { draw_indexed(cmd, 2, indexed.data(), 1, 0, sizeof indexed[0], nullptr); });
      pair("Shared", 30 + f, 7, 8,
           [&] { draw_indexed(cmd, 2, indexed.data(), 1, 0, sizeof indexed[0], &shared_offset); });
      pair("Indirect", 40 + f, 9, f,
           [&] { vkCmdDrawIndirect(cmd, arguments.handle, 0, 2, sizeof(VkDrawIndirectCommand)); });
    });
  });
}

}  // namespace features
