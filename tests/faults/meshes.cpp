// Vertex i of "Mesh", of 12, has the position i, 2i, 0 and the colour 0, 0, i/2. Submit 1 draws:
//
//   Indexed        6 indices from the third of 9, 9, 2, 1, 0, 5, 4, 3, to which 6 is added
//   Long stride    all 12 vertices, at a stride of 36 bytes where 24 is right
//   Too many       18 vertices
//   Past indices   9 indices, of 8
//   Indirect       two instances of vertices 3 to 8; a later fill zeroes the arguments
#include <algorithm>

#include "faults.h"

#include "mesh_vert.spv.h"

namespace faults {

void meshes() {
  Gpu gpu({.program = "meshes"});
  const Image target = make_target(gpu, "Target");
  // Larger than the buffer that is bound, so that the driver can read beyond that.
  const Buffer room = make_buffer(gpu, "Room", 4096, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, Memory::mapped);
  constexpr size_t vertices = 12;
  VkBuffer mesh = gpu.named(gpu.create(vkCreateBuffer, vkDestroyBuffer,
                                       {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                        .size = vertices * 24,
                                        .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT}),
                            "Mesh");
  check(vkBindBufferMemory(gpu.device, mesh, room.memory, 0));
  std::ranges::fill(room.as<float>(), 0);
  for (size_t i = 0; i < vertices; ++i) {
    const auto number = static_cast<float>(i);
    std::ranges::copy(std::array<float, 6>{number, 2 * number, 0, 0, 0, number / 2}, &room.as<float>()[6 * i]);
  }
  const Buffer indices = make_buffer(gpu, "Indices", 16, VK_BUFFER_USAGE_INDEX_BUFFER_BIT, Memory::mapped);
  std::ranges::copy(std::array<uint16_t, 8>{9, 9, 2, 1, 0, 5, 4, 3}, indices.as<uint16_t>().begin());
  const Buffer arguments = make_buffer(
      gpu, "Arguments", 16, VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT, Memory::mapped);
  arguments.as<VkDrawIndirectCommand>()[0] = {6, 2, 3, 0};

  VkShaderModule shader = make_shader(gpu, "mesh.vert", mesh_vert);
  const Pipeline right = rect_pipeline(gpu, {.vertex = shader, .rendering_format = target_format, .vertex_vec3s = 2});
  const Pipeline wide = rect_pipeline(gpu, {.vertex = shader, .rendering_format = target_format, .vertex_vec3s = 3});
  gpu.run([&](VkCommandBuffer cmd) { clear(cmd, target, {}, VK_IMAGE_LAYOUT_GENERAL); });
  gpu.run([&](VkCommandBuffer cmd) {
    const VkDeviceSize offset = 0;
    begin_rendering(cmd, target);
    set_viewport(cmd, size);
    vkCmdBindVertexBuffers(cmd, 0, 1, &mesh, &offset);
    vkCmdBindIndexBuffer(cmd, indices.handle, 0, VK_INDEX_TYPE_UINT16);
    wide.bind(cmd);
    gpu.marked(cmd, "Long stride", [&] { vkCmdDraw(cmd, vertices, 1, 0, 0); });
    right.bind(cmd);
    gpu.marked(cmd, "Indexed", [&] { vkCmdDrawIndexed(cmd, 6, 1, 2, 6, 0); });
    gpu.marked(cmd, "Too many", [&] { vkCmdDraw(cmd, 18, 1, 0, 0); });
    gpu.marked(cmd, "Past indices", [&] { vkCmdDrawIndexed(cmd, 9, 1, 0, 0, 0); });
    gpu.marked(cmd, "Indirect", [&] { vkCmdDrawIndirect(cmd, arguments.handle, 0, 1, 0); });
    vkCmdEndRendering(cmd);
    barrier(cmd);
    vkCmdFillBuffer(cmd, arguments.handle, 0, VK_WHOLE_SIZE, 0);
  });
}

}  // namespace faults
