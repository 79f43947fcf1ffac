#include "vulkan/codec/decode.h"
#include "vulkan/codec/describe.h"

// Describing follows every pointer of a decoded call, so a sanitizer sees any that the decoder left unsafe.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  gpuwhy::Arena arena;
  if (const auto call = gpuwhy::vulkan::decode({data, size}, arena)) gpuwhy::json_text(gpuwhy::vulkan::describe(*call));
  return 0;
}
