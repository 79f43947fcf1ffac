// Ray queries from a fragment shader. A colour is the instance's custom index, the distance, and 100 plus the
// primitive's index. structures.h says how the bottom levels are baked before the first frame.
//
//   marker     colour             top level                                  bottom level
//   Baked      11, 13, 101        baked                                      "Triangles"
//   Boxes      12, 24, 102        baked                                      "Boxes", hit 4 beyond their origin
//   Stale      49+f, 14+f, 101    "Updated", as the frame before left it     "Compacted"
//   Updated    50+f, 15+f, 101    ... after this frame's update              Compacted
//   Rebuilt    80+f, 32+f, 101    built anew, from pointers to instances     "Refitted", updated each frame
//   Address    11, 13, 101        that of Baked, by its address              Triangles
//
// Stale and Updated are in different renderings, with the builds between them under the marker Build.
#include "structures.h"

#include "query_frag.spv.h"

namespace features {

void ray_query(const Options& options) {
  using Instance = VkAccelerationStructureInstanceKHR;
  Stage stage("ray_query", ray_wants(VK_KHR_RAY_QUERY_EXTENSION_NAME,
                                     {FEATURE(RayQueryFeaturesKHR, RAY_QUERY_FEATURES_KHR, rayQuery)}));
  Gpu& gpu = stage.gpu;
  constexpr VkBuildAccelerationStructureFlagsKHR updatable = VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_UPDATE_BIT_KHR;
  const Structure triangles = bake_triangles(gpu, "Triangles");
  const Structure compacted = bake_compacted(gpu, "Compacted");
  const Structure baked = bake_instance(gpu, "Baked", instance_of(triangles.address, 11, 10));
  const Structure boxed = bake_instance(gpu, "Boxed", instance_of(bake_boxes(gpu, "Boxes").address, 12, 20));

  const Addressed moving = make_input(gpu, "Moving instance", sizeof(Instance), Memory::mapped);
  const Structure updated = make_structure(gpu, "Updated", instances_at(moving.address, 1), updatable);
  const Addressed vertices = make_input(gpu, "Vertices", sizeof triangle_vertices(0), Memory::device);
  const Structure refitted = make_structure(gpu, "Refitted", triangles_at(vertices.address), updatable);
  const Addressed instances = make_input(gpu, "Instances", 2 * sizeof(Instance), Memory::device);
  const Addressed pointers = make_input(gpu, "Pointers", 2 * sizeof(VkDeviceAddress), Memory::device);
  Geometry pointed = instances_at(pointers.address, 2);
  pointed.description.geometry.instances.arrayOfPointers = VK_TRUE;
  const Structure rebuilt = make_structure(gpu, "Rebuilt", pointed);
  moving.as<Instance>()[0] = instance_of(compacted.address, 49, 9);
  gpu.run([&](VkCommandBuffer cmd) {
    update(cmd, pointers, std::array{instances.address + sizeof(Instance), instances.address});
    update(cmd, vertices, triangle_vertices(1));
    refitted.build(gpu, cmd);
    updated.build(gpu, cmd);
  });

  const auto set_of = [&](const char* name, const Structure& top) {
    const Set set =
        allocate_set(gpu, name, {{0, VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR, 1, VK_SHADER_STAGE_FRAGMENT_BIT}});
    write_structures(gpu, set, {top.handle});
    return set;
  };
  const std::array sets = {set_of("Baked set", baked), set_of("Boxed set", boxed), set_of("Updated set", updated),
                           set_of("Rebuilt set", rebuilt)};
  const Pipeline query = stage.pipeline("Query", query_frag, make_layout(gpu, {sets[0].layout}));

  VkCommandBuffer cmd = stage.cmd;
  const auto trace = [&](const char* marker, Rgba expected, const Set& set, VkDeviceAddress instead = 0) {
    stage.step(marker, expected, [&] {
      query.bind(cmd, set);
      push(cmd, query.layout, instead, own_constants);
      stage.fill(query);
    });
  };
  stage.play(options, [&](uint32_t f) {
    stage.render([&] {
      trace("Baked", {11, 13, 101}, sets[0]);
      trace("Boxes", {12, 24, 102}, sets[1]);
      trace("Stale", {49 + f, 14 + f, 101}, sets[2]);
    });
    gpu.marked(cmd, "Build", [&] {
      const auto frame = static_cast<float>(f);
      moving.as<Instance>()[0] = instance_of(compacted.address, 50 + f, 10 + frame);
      update(cmd, vertices, triangle_vertices(2 + frame));
      update(cmd, instances,
             std::array{instance_of(refitted.address, 80 + f, 30), instance_of(triangles.address, 1, 100 + frame)});
      updated.refit(gpu, cmd);
      refitted.refit(gpu, cmd);
      rebuilt.build(gpu, cmd);
    });
    stage.render_more([&] {
      trace("Updated", {50 + f, 15 + f, 101}, sets[2]);
      trace("Rebuilt", {80 + f, 32 + f, 101}, sets[3]);
      trace("Address", {11, 13, 101}, sets[1], baked.address);
    });
  });
}

}  // namespace features
