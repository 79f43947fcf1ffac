// Small Vulkan programs that behave in the ways that break capture tools. Each checks its own last frame.
// Exit 0: right. 1: a wrong result. 2: unable to run.
#include <map>

#include "kit/gpu.h"
#include "traps.h"

int main(int argc, char** argv) {
  using namespace traps;
  // clang-format off
  const std::map<std::string, void (*)(uint32_t)> all = {
      {"alias_buffer", alias_buffer}, {"alias_linear", alias_linear},
      {"alias_successor", alias_successor}, {"alias_twins", alias_twins},
      {"aliases", aliases}, {"child", child}, {"descriptors", descriptors}, {"devices", devices},
      {"families", families}, {"flush_once", flush_once}, {"foreign", foreign}, {"fragments", fragments},
      {"garbage", garbage}, {"garbage_parts", garbage_parts},
      {"handles", handles}, {"hidden", hidden}, {"indirect", indirect},
      {"late_event", late_event}, {"late_signal", late_signal}, {"layouts", layouts}, {"mapped_linear", mapped_linear},
      {"mapped_tiled", mapped_tiled}, {"misuse", misuse}, {"noncoherent", noncoherent}, {"order", order},
      {"owners", owners},
      {"polling", polling}, {"pools", pools}, {"queries", queries}, {"read_only", read_only}, {"rebind", rebind},
      {"remap", remap}, {"rerecord", rerecord}, {"resolve", resolve}, {"secondaries", secondaries}, {"stride", stride},
      {"threads", threads}, {"timestamp", timestamp}, {"transient", transient}, {"undefined", undefined}};
  // clang-format on

  std::string usage = "usage: traps NAME [--frames N]\nnames:";
  for (const auto& [name, scene] : all) usage += " " + name;
  if (argc < 2 || !all.contains(argv[1])) kit::die(usage);
  uint32_t frames = 8;
  for (int i = 2; i < argc; i += 2) {
    if (std::string(argv[i]) != "--frames") kit::die(usage);
    frames = kit::parse_count(argv[i], argv[i + 1]);
  }
  if (frames < 1 || frames > 60) kit::die("--frames must be from 1 to 60");
  all.at(argv[1])(frames);
}
