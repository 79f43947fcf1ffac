// Small Vulkan programs whose values after each draw are known by construction. Each checks its own last frame.
// Exit 0: right. 1: a wrong result. 2: unable to run.
#include <map>

#include "scene.h"

int main(int argc, char** argv) {
  using namespace scenes;
  const std::map<std::string, void (*)(const Options&)> all = {{"compute", compute},
                                                               {"debug_marker", debug_marker},
                                                               {"dynamic", dynamic},
                                                               {"history", history},
                                                               {"many", many},
                                                               {"msaa", msaa},
                                                               {"reuse", reuse},
                                                               {"steps", steps},
                                                               {"subpasses", subpasses},
                                                               {"textures", textures},
                                                               {"timeline", timeline},
                                                               {"boundaries", boundaries},
                                                               {"dying", dying},
                                                               {"labels", labels},
                                                               {"marks", marks},
                                                               {"outer_marks", outer_marks},
                                                               {"renderdoc_marks", renderdoc_marks},
                                                               {"renderdoc_trigger", renderdoc_trigger},
                                                               {"shown_boundaries", shown_boundaries},
                                                               {"stacks", stacks}};
  Options options;
  const std::map<std::string, uint32_t*> flags = {{"--frames", &options.frames},
                                                  {"--draws", &options.draws},
                                                  {"--passes", &options.passes},
                                                  {"--megabytes", &options.megabytes},
                                                  {"--strays", &options.strays}};

  std::string usage =
      "usage: scenes NAME [--frames N], and for many [--draws N] [--passes N] [--megabytes N] [--strays N]\nnames:";
  for (const auto& [name, scene] : all) usage += " " + name;
  if (argc < 2 || !all.contains(argv[1])) die(usage);
  for (int i = 2; i < argc; i += 2) {
    if (!flags.contains(argv[i])) die(usage);
    *flags.at(argv[i]) = parse_count(argv[i], argv[i + 1]);
  }
  if (options.frames == 0) die("--frames must be at least 1");
  all.at(argv[1])(options);
}
