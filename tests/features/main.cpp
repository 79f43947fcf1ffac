// One small Vulkan program for each optional feature, with values known by construction. Each checks its last frame.
// Exit 0: right. 1: a wrong result. 2: unable to run. 77: the device lacks the feature.
#include <map>

#include "scene.h"

namespace features {

using Scene = void(const scenes::Options&);
Scene addresses, bindless, conditional, copies, dynamic_state, fd_memory, feedback, host_image_copy, host_memory,
    imageless, libraries, local_read, mesh, multi_draw, multiview, mutable_descriptors, push_descriptors, ray_pipeline,
    ray_query, shader_binaries, shader_objects, stages, swapchains, texel_buffers, vertex_input, ycbcr;

}  // namespace features

int main(int argc, char** argv) {
  using namespace features;
  const std::map<std::string, Scene*> all = {
      {"addresses", addresses},
      {"bindless", bindless},
      {"conditional", conditional},
      {"copies", copies},
      {"dynamic_state", dynamic_state},
      {"fd_memory", fd_memory},
      {"feedback", feedback},
      {"host_image_copy", host_image_copy},
      {"host_memory", host_memory},
      {"imageless", imageless},
      {"libraries", libraries},
      {"local_read", local_read},
      {"mesh", mesh},
      {"multi_draw", multi_draw},
      {"multiview", multiview},
      {"mutable_descriptors", mutable_descriptors},
      {"push_descriptors", push_descriptors},
      {"ray_pipeline", ray_pipeline},
      {"ray_query", ray_query},
      {"shader_binaries", shader_binaries},
      {"shader_objects", shader_objects},
      {"stages", stages},
      {"swapchains", swapchains},
      {"texel_buffers", texel_buffers},
      {"vertex_input", vertex_input},
      {"ycbcr", ycbcr},
  };
  std::string usage = "usage: features NAME [--frames N]\nnames:";
  for (const auto& [name, scene] : all) usage += " " + name;
  if (argc < 2 || !all.contains(argv[1])) kit::die(usage);
  scenes::Options options;
  for (int i = 2; i < argc; i += 2) {
    if (argv[i] != std::string("--frames")) kit::die(usage);
    options.frames = kit::parse_count(argv[i], argv[i + 1]);
  }
  if (options.frames == 0) kit::die("--frames must be at least 1");
  all.at(argv[1])(options);
}
