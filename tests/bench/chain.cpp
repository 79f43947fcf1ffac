// `chain PASSES DRAWS FRAMES [CAPTURED]` draws the scene `many` on Vulkan 1.2 and with no surface, as RenderDoc 1.24
// needs. It prints the least time that recording a frame took, and brackets frame CAPTURED through RenderDoc's
// in-application API if that is there.

#include <dlfcn.h>

#include <chrono>
#include <cstdio>

#include "many.h"

namespace {

using Bracket = void (*)(void* device, void* window);

// Of the table of functions of version 1.1.2.
constexpr int api_version = 10102;
constexpr size_t start_frame_capture = 19;
constexpr size_t end_frame_capture = 21;

Bracket* capture_api() {
  void* library = dlopen("librenderdoc.so", RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  Bracket* table = nullptr;
  reinterpret_cast<int (*)(int, Bracket**)>(dlsym(library, "RENDERDOC_GetAPI"))(api_version, &table);
  return table;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace scenes;
  using Clock = std::chrono::steady_clock;
  if (argc < 4) die("usage: chain PASSES DRAWS FRAMES [CAPTURED]");
  const Options options{.frames = parse_count("FRAMES", argv[3]),
                        .draws = parse_count("DRAWS", argv[2]),
                        .passes = parse_count("PASSES", argv[1]),
                        .megabytes = 0};
  const uint32_t captured = argc > 4 ? parse_count("CAPTURED", argv[4]) : UINT32_MAX;
  Gpu gpu({.program = "chain", .minor_version = 2});
  Bracket* api = capture_api();

  bool capturing = false;
  Clock::time_point start;
  std::chrono::duration<double> least = std::chrono::hours(1);
  const auto before = [&](uint32_t frame) {
    capturing = api != nullptr && frame == captured;
    if (capturing) api[start_frame_capture](nullptr, nullptr);
    start = Clock::now();
  };
  const auto submitted = [&](const Image& /*result*/) {
    gpu.wait();
    if (capturing) api[end_frame_capture](nullptr, nullptr);
  };
  draw_many(gpu, options, {before, [&] { least = std::min<decltype(least)>(least, Clock::now() - start); }, submitted});
  std::printf("recording: %.9f\n", least.count());
}
