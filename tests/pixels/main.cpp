// Scenes whose pixels have histories known by construction. All their frames are alike, and each checks its last.
// Exit 0: right. 1: a wrong result. 2: unable to run. 77: the device lacks a feature.
#include "stack.h"

namespace pixels {

using Scene = void(const Options&);
Scene bounds, fates, samples, writes;

}  // namespace pixels

int main(int argc, char** argv) {
  using namespace pixels;
  const std::map<std::string, Scene*> all = {
      {"bounds", bounds}, {"fates", fates}, {"samples", samples}, {"writes", writes}};
  const bool counted = argc == 4 && argv[2] == std::string("--frames");
  if ((argc != 2 && !counted) || !all.contains(argv[1]))
    kit::die("usage: pixels bounds|fates|samples|writes [--frames N]");
  Options options;
  if (counted) options.frames = kit::parse_count(argv[2], argv[3]);
  all.at(argv[1])(options);
}
