// Exit 0: the last frame is as the scene says. 1: it is not. 2: unable to run. 77: the device lacks something.
#include "bugs.h"

int main(int argc, char** argv) {
  const uint32_t frames = argc == 4 ? std::stoul(argv[3]) : 8;
  const std::string name = argc > 1 ? argv[1] : "";
  if (name == "meshes") {
    bugs::meshes(frames);
  } else if (name == "threads") {
    bugs::threads(frames);
  } else if (name.starts_with("spread_")) {
    bugs::spread(frames, name.substr(name.find('_') + 1));
  } else {
    kit::die("usage: bugs meshes|threads|spread_{glsl,non_semantic,stripped,hlsl,sound} [--frames N]");
  }
}
