#include <map>

#include "faults.h"

void faults::begin_rendering(VkCommandBuffer cmd, const Image& target) {
  const VkRenderingAttachmentInfo color{.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                        .imageView = target.view,
                                        .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                                        .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR};
  const VkRenderingInfo info{.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                             .renderArea = {.extent = target.size()},
                             .layerCount = 1,
                             .colorAttachmentCount = 1,
                             .pColorAttachments = &color};
  vkCmdBeginRendering(cmd, &info);
}

int main(int argc, char** argv) {
  using namespace faults;
  const std::map<std::string, void (*)()> all = {
      {"invalid", invalid}, {"meshes", meshes}, {"prints", prints}, {"races", races}, {"wasteful", wasteful}};
  if (argc != 2 || !all.contains(argv[1])) die("usage: faults invalid|meshes|prints|races|wasteful");
  all.at(argv[1])();
}
