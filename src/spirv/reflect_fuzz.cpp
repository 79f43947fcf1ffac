#include <cstdlib>

#include "spirv/module.h"

namespace {

template <class T>
void require_answer_or_one_line(const gpuwhy::Result<T>& result) {
  if (!result && (result.error().message.contains('\n') || !result.error().message.contains("; "))) std::abort();
}

}  // namespace

// The entry that libFuzzer and AFL++ call. module_test.cpp calls it with seeded mutations.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  require_answer_or_one_line(gpuwhy::spirv::reflect({data, size}));
  require_answer_or_one_line(gpuwhy::spirv::disassemble({data, size}));
  return 0;
}
