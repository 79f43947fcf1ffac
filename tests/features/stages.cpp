// Geometry and tessellation shaders. The first draws each triangle twice, and the second gives it 40 more blue.
//
//   marker        colours
//   Geometry      10+f, 0, 0 and 10+f, 100, 0
//   Tessellated   20+f, 0, 40
//   Both          30+f, 0, 40 and 30+f, 100, 40
#include "recipe.h"

#include "flat_frag.spv.h"
#include "rect_vert.spv.h"
#include "split_tesc.spv.h"
#include "split_tese.spv.h"
#include "twice_geom.spv.h"

namespace features {

void stages(const Options& options) {
  Stage stage("stages", {.features = {FEATURE_1_0(geometryShader), FEATURE_1_0(tessellationShader)}});
  Gpu& gpu = stage.gpu;
  Recipe recipe{.layout = make_layout(gpu),
                .stages = {shader_stage(gpu, VK_SHADER_STAGE_GEOMETRY_BIT, twice_geom),
                           shader_stage(gpu, VK_SHADER_STAGE_VERTEX_BIT, rect_vert),
                           shader_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, flat_frag)}};
  const Pipeline geometry = recipe.make(gpu, "Geometry");
  recipe.stages.push_back(shader_stage(gpu, VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT, split_tesc));
  recipe.stages.push_back(shader_stage(gpu, VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT, split_tese));
  recipe.topology = VK_PRIMITIVE_TOPOLOGY_PATCH_LIST;
  recipe.patch_points = 3;
  const Pipeline both = recipe.make(gpu, "Both");
  recipe.stages.erase(recipe.stages.begin());
  const Pipeline tessellated = recipe.make(gpu, "Tessellated");

  const auto paint = [&](const char* marker, const Pipeline& pipeline, const std::vector<Rgba>& expected) {
    stage.wide_step(marker, expected, [&] {
      pipeline.bind(stage.cmd);
      stage.fill(pipeline, {expected[0].r}, 40);
    });
  };
  stage.play(options, [&](uint32_t f) {
    stage.render([&] {
      paint("Geometry", geometry, {{10 + f, 0, 0}, {10 + f, 100, 0}});
      paint("Tessellated", tessellated, {{20 + f, 0, 40}});
      paint("Both", both, {{30 + f, 0, 40}, {30 + f, 100, 40}});
    });
  });
}

}  // namespace features
