#pragma once

// A buffer's bytes as plain numbers, and the flags that choose some of them.

#include "capture/model.h"
#include "ops/operation.h"

namespace gpuwhy::ops {

inline constexpr int64_t default_buffer_elements = 16;

struct Element {
  std::string_view name;
  uint64_t size;
  Json (*read)(const uint8_t*);
};

// `as`.
Param element_param();
const Element& element_in(const Args& args);
Json values_in(ByteView bytes, const Element& element);

// In elements.
struct BufferPage {
  const Element& element;
  uint64_t offset;
  uint64_t count;
  uint64_t total;
  bool pages_blocks;
  bool wants_blocks;
};
Result<BufferPage> buffer_page_in(const Args& args, const capture::Object& buffer);

}  // namespace gpuwhy::ops
