#include <cstdlib>

#include "interpreter/test_host.h"

namespace {

template <class T>
void require_answer_or_one_line(const gpuwhy::Result<T>& result) {
  if (!result && (result.error().message.contains('\n') || !result.error().message.contains("; "))) std::abort();
}

}  // namespace

// The entry that libFuzzer and AFL++ call. interpreter_test.cpp calls it with seeded mutations. The result is 0 for a
// module that ran to its end, and otherwise -1, which keeps it out of libFuzzer's corpus.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace gpuwhy::interpreter;
  uint32_t hash = 0;
  for (size_t i = 0; i < size; ++i) hash = hash * 31 + data[i];

  TestHost host;
  host.inputs = [](uint32_t lane, const InputRequest& request) { return 0.25 * (lane + request.component); };
  for (uint64_t buffer = 0; buffer < 4; ++buffer) host.buffers[buffer].resize(256);
  host.push_constants.resize(16);
  host.view = {.extent = {8, 8, 2}, .levels = 3, .layers = 6, .samples = 2};
  host.sampler = {.minify = Sampler::Filter::linear, .mipmap = Sampler::Filter::linear, .anisotropy = 4};

  int ran = -1;
  for (const char* stage : {"vertex", "fragment", "compute"}) {
    const auto program = Program::load({data, size}, stage, "main", {{0, {static_cast<uint8_t>(hash % 19)}}});
    require_answer_or_one_line(program);
    if (!program) continue;
    const auto outcome = program->run(
        {.subgroup_size = 8, .variation = hash >> 8 & 7, .most_instructions = 30'000, .most_steps = 20}, host);
    require_answer_or_one_line(outcome);
    if (outcome) ran = 0;
  }
  return ran;
}
