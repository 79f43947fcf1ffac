// A small multi-pass scene to capture. It needs no display, and each frame depends only on its number.
#include <string_view>

#include "renderer.h"

int main(int argc, char** argv) {
  uint32_t frames = 30;
  demo::Bug bug = demo::Bug::none;
  for (int i = 1; i < argc; i += 2) {
    const std::string_view flag = argv[i];
    if (flag == "--frames")
      frames = kit::parse_count(argv[i], argv[i + 1]);
    else if (flag == "--bug")
      bug = demo::parse_bug(argv[i + 1]);
    else
      kit::die("usage: gpuwhy-demo [--frames N] [--bug NAME]");
  }

  demo::Renderer renderer(bug);
  for (uint32_t frame = 0; frame < frames; ++frame) {
    if (frame == demo::unlucky_frame && bug == demo::Bug::hitch) renderer.load_materials();
    if (frame == demo::unlucky_frame && bug == demo::Bug::crash) renderer.renew_shadow_map();
    demo::World world = demo::world_at(frame);
    demo::plant(bug, world);
    renderer.render(world);
  }
}
