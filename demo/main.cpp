// A small multi-pass scene to capture. It needs no display, and each frame depends only on its number.
#include <string_view>

#include "renderer.h"

int main(int argc, char** argv) {
  uint32_t frames = 30;
  for (int i = 1; i < argc; i += 2) {
    if (std::string_view(argv[i]) != "--frames") kit::die("usage: gpuwhy-demo [--frames N]");
    frames = kit::parse_count(argv[i], argv[i + 1]);
  }

  demo::Renderer renderer;
  for (uint32_t frame = 0; frame < frames; ++frame) renderer.render(demo::world_at(frame));
}
