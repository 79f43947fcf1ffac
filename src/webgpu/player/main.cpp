// Plays a WebGPU capture through wgpu, for gpuwhy's layer to capture as Vulkan.
//
//     gpuwhy-webgpu-player CAPTURE REPORT
//
// REPORT gets a JSON list of all that wgpu refused. Any other failure is printed.

#include <gpuwhy.h>

#include <cstdio>

#include "webgpu/player/commands.h"
#include "webgpu/player/restore.h"

namespace gpuwhy::webgpu::player {
namespace {

Result<void> play(const Path& file, const Path& report) {
  const capture::Capture capture = TRY(capture::Capture::open(file));
  Recording recording = TRY(Recording::open(capture));
  Contents contents = TRY(Contents::of(recording));
  const std::unique_ptr<Gpu> gpu = TRY(Gpu::open());
  Resources resources(*gpu, recording.objects, contents);
  const std::vector<WGPUCommandBuffer> commands = TRY(encode(*gpu, recording, contents, resources));
  TRY(restore(*gpu, recording, contents, resources));
  TRY(write_file(report, text_bytes(json_text(gpu->errors))));
  gpuwhy_begin_capture();
  gpu->submit_and_wait(commands);
  gpuwhy_end_capture();
  return {};
}

}  // namespace
}  // namespace gpuwhy::webgpu::player

int main(int count, char** words) {
  const gpuwhy::Result<void> played = count == 3 ? gpuwhy::webgpu::player::play(words[1], words[2])
                                                 : gpuwhy::fail("only gpuwhy runs this; use `gpuwhy replay`");
  if (!played) std::fprintf(stderr, "%s\n", played.error().message.c_str());
  std::_Exit(played ? 0 : 2);
}
