// Device addresses, kept in every place that can hold one. Each step adds up a linked list, whose buffers no
// descriptor names. The nodes, in order: "Ends"[0] is 0, 0, 70; "Second" is 10, 0, 0; "Third", which is mapped, is
// 0, f, 0; and Ends[2] is 0, 0, 30.
//
//   marker      colour           the list starts at
//   Pushed      10, f, 30        Second, by a push constant
//   Uniform     0, f, 30         Third, by a uniform buffer
//   Storage     10, f, 100       Ends[0], by a storage buffer
//   Constant    0, 0, 30         Ends[2], by specialisation constants
//   Walked      3(f+1) more red  "Cursor", which the dispatch Advance gives 3 more red and points one node further on,
//               than the list    so to node (f+1)%4
//   Transient   100+f, 0, 30     a buffer that lives within the frame, and points to Ends[2]
#include "allocations.h"
#include "recipe.h"

#include "advance_comp.spv.h"
#include "list_frag.spv.h"
#include "rect_vert.spv.h"

namespace features {
namespace {

struct alignas(16) Node {
  Rgba value;
  VkDeviceAddress next = 0;
  uint64_t unused = 0;
};

// Where list.frag finds the first node.
enum Source : uint32_t { pushed, in_uniform, in_storage, constant };

}  // namespace

void addresses(const Options& options) {
  Stage stage("addresses", {.features = {FEATURE_1_2(bufferDeviceAddress)}});
  Gpu& gpu = stage.gpu;
  const Addressed ends = make_addressed(gpu, "Ends", 3 * sizeof(Node));
  const Addressed second = make_addressed(gpu, "Second", sizeof(Node));
  const Addressed third = make_addressed(gpu, "Third", sizeof(Node), 0, Memory::mapped);
  const Addressed cursor = make_addressed(gpu, "Cursor", sizeof(Node));
  const VkDeviceAddress last = ends.address + 2 * sizeof(Node);
  gpu.run([&](VkCommandBuffer cmd) {
    update(cmd, ends, std::array<Node, 3>{{{{0, 0, 70}, second.address}, {}, {{0, 0, 30}}}});
    update(cmd, second, Node{{10, 0, 0}, third.address});
    update(cmd, cursor, Node{{}, ends.address});
  });
  const Buffer uniform_head = make_buffer(gpu, "Uniform head", 16, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, Memory::mapped);
  uniform_head.as<VkDeviceAddress>()[0] = third.address;
  const Buffer storage_head =
      upload_buffer(gpu, "Storage head", bytes_of(std::array{ends.address}), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  const Set heads = make_set(gpu, "Heads", {uniform(uniform_head), storage(storage_head)});

  const std::array<VkSpecializationMapEntry, 2> halves{{{0, 0, 4}, {1, 4, 4}}};
  const VkSpecializationInfo constants{count(halves), halves.data(), sizeof last, &last};
  Recipe recipe{.layout = make_layout(gpu, {heads.layout}),
                .stages = {shader_stage(gpu, VK_SHADER_STAGE_VERTEX_BIT, rect_vert),
                           shader_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, list_frag)}};
  recipe.stages.back().pSpecializationInfo = &constants;
  const Pipeline sum = recipe.make(gpu, "Sum");
  const Pipeline advance =
      make_compute_pipeline(gpu, "Advance", sum.layout, make_shader(gpu, "advance.comp", advance_comp));

  VkCommandBuffer cmd = stage.cmd;
  const auto add_up = [&](const char* marker, Rgba expected, Source source, VkDeviceAddress head = 0) {
    stage.step(marker, expected, [&] {
      push(cmd, sum.layout, head, own_constants);
      stage.fill(sum, {}, source);
    });
  };
  stage.play(options, [&](uint32_t f) {
    third.as<Node>()[0] = {{0, f, 0}, last};
    const Addressed transient = make_addressed(gpu, "Transient", sizeof(Node), 0, Memory::mapped);
    transient.as<Node>()[0] = {{100 + f, 0, 0}, last};
    gpu.marked(cmd, "Advance", [&] {
      advance.bind(cmd);
      push(cmd, advance.layout, std::array{cursor.address, ends.address});
      vkCmdDispatch(cmd, 1, 1, 1);
    });
    barrier(cmd);
    const std::array<Rgba, 4> from_node{{{10, f, 100}, {10, f, 30}, {0, f, 30}, {0, 0, 30}}};
    Rgba walked = from_node[(f + 1) % 4];
    walked.r += 3 * (f + 1);
    stage.render([&] {
      sum.bind(cmd, heads);
      add_up("Pushed", from_node[1], pushed, second.address);
      add_up("Uniform", from_node[2], in_uniform);
      add_up("Storage", from_node[0], in_storage);
      add_up("Constant", from_node[3], constant);
      add_up("Walked", walked, pushed, cursor.address);
      add_up("Transient", {100 + f, 0, 30}, pushed, transient.address);
    });
    stage.flush();
    destroy(gpu, transient);
  });
}

}  // namespace features
