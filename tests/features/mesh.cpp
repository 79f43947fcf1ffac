// Mesh and task shaders. The indirect arguments are written just before the rendering and zeroed just after it.
//
//   marker     colours                        how
//   Direct     10+f, 0, 0                     a mesh shader alone
//   Task       20+f, 100, 0                   its green comes in a task's payload
//   Indirect   30+f, 0, 0 and 30+f, 0, 10     two draws
//   Counted    40+f, 100, 0 and 40+f, 100, 10 two draws with tasks, by a count, of three that are there
#include "allocations.h"
#include "recipe.h"

#include "flat_frag.spv.h"
#include "rect_mesh.spv.h"
#include "rect_mesh_after_task.spv.h"
#include "rect_task.spv.h"

namespace features {

void mesh(const Options& options) {
  Stage stage("mesh", {.extensions = {VK_EXT_MESH_SHADER_EXTENSION_NAME},
                       .features = {FEATURE(MeshShaderFeaturesEXT, MESH_SHADER_FEATURES_EXT, meshShader),
                                    FEATURE(MeshShaderFeaturesEXT, MESH_SHADER_FEATURES_EXT, taskShader),
                                    FEATURE_1_0(multiDrawIndirect), FEATURE_1_1(shaderDrawParameters),
                                    FEATURE_1_2(drawIndirectCount)}});
  Gpu& gpu = stage.gpu;
  Recipe recipe{.layout = make_layout(gpu),
                .stages = {shader_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, flat_frag),
                           shader_stage(gpu, VK_SHADER_STAGE_MESH_BIT_EXT, rect_mesh)}};
  const Pipeline alone = recipe.make(gpu, "Mesh");
  recipe.stages.back() = shader_stage(gpu, VK_SHADER_STAGE_MESH_BIT_EXT, rect_mesh_after_task);
  recipe.stages.push_back(shader_stage(gpu, VK_SHADER_STAGE_TASK_BIT_EXT, rect_task));
  const Pipeline tasked = recipe.make(gpu, "Task and mesh");

  struct Arguments {
    std::array<VkDrawMeshTasksIndirectCommandEXT, 2> meshes;
    std::array<VkDrawMeshTasksIndirectCommandEXT, 3> tasks;
    uint32_t count;
  };
  constexpr uint32_t stride = sizeof(VkDrawMeshTasksIndirectCommandEXT);
  const Buffer arguments = make_buffer(gpu, "Arguments", sizeof(Arguments),
                                       VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);

  VkCommandBuffer cmd = stage.cmd;
  stage.play(options, [&](uint32_t f) {
    update(cmd, arguments, Arguments{{{{1, 4, 1}, {1, 4, 1}}}, {{{1, 1, 1}, {1, 1, 1}, {1, 1, 1}}}, 2});
    stage.render([&] {
      stage.step("Direct", {10 + f, 0, 0}, [&] {
        stage.prepare(alone, {10 + f});
        PROC(vkCmdDrawMeshTasksEXT)(cmd, 1, 4, 1);
      });
      stage.step("Task", {20 + f, 100, 0}, [&] {
        stage.prepare(tasked, {20 + f});
        PROC(vkCmdDrawMeshTasksEXT)(cmd, 1, 1, 1);
      });
      stage.wide_step("Indirect", {{30 + f, 0, 0}, {30 + f, 0, 10}}, [&] {
        stage.prepare(alone, {30 + f});
        PROC(vkCmdDrawMeshTasksIndirectEXT)(cmd, arguments.handle, 0, 2, stride);
      });
      stage.wide_step("Counted", {{40 + f, 100, 0}, {40 + f, 100, 10}}, [&] {
        stage.prepare(tasked, {40 + f});
        const auto draw_counted = PROC(vkCmdDrawMeshTasksIndirectCountEXT);
        draw_counted(cmd, arguments.handle, offsetof(Arguments, tasks), arguments.handle, offsetof(Arguments, count), 3,
                     stride);
      });
    });
    update(cmd, arguments, Arguments{});
  });
}

}  // namespace features
