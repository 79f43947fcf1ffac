#include "timing/assembler.h"
#include "timing/hitches.h"

// The bytes are records, each after its length.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace gpuwhy::timing;
  Tally tally;
  std::vector<Frame> frames;
  Assembler assembler(0, [&](Frame frame) { tally.add(frames.emplace_back(std::move(frame))); });
  for (gpuwhy::WireReader in({data, size}); !in.at_end();) assembler.take(in.sized());
  assembler.finish();
  if (!frames.empty()) explain_frame(frames, tally);
  return static_cast<int>(tally.summary(std::nullopt).empty() || !tally.tree().is_array());
}
