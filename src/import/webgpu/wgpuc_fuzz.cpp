#include "import/webgpu/wgpuc.h"
#include "webgpu/gaps.h"

// The entry that libFuzzer and AFL++ call. wgpuc_test.cpp calls it with seeded mutations.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace gpuwhy;
  const TemporaryFolder folder = TemporaryFolder::beside(std::filesystem::temp_directory_path() / "fuzz").value();
  File::create(folder.path() / "input").value().append({data, size}).value();
  if (!import::import_wgpuc(folder.path() / "input", "input", folder.path() / "capture", "capture")) return 0;
  const capture::Capture capture = capture::Capture::open(folder.path() / "capture").value();
  webgpu::Recording recording = webgpu::Recording::open(capture).value();
  webgpu::Contents contents = webgpu::Contents::of(recording).value();
  webgpu::Gaps::after(recording, contents, recording.last()).value();
  return 0;
}
