#include "base/bytes.h"
#include "wgsl/constants.h"
#include "wgsl/module.h"
#include "wgsl/rewrite.h"
#include "wgsl/values.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace gpuwhy;
  const std::string_view source = as_text({data, size});
  const wgsl::Memory memory{1024, [](uint64_t, std::span<uint8_t>) { return true; }};
  for (const wgsl::Binding& binding : wgsl::reflect(source).bindings)
    read_values(binding.name, *binding.type, memory, 4);
  std::ignore = wgsl::with_same_bindings(source, wgsl::for_replay(wgsl::with_late_constants(source), true));
  return 0;
}
