#pragma once

#include "vulkan/codec/schema.h"

namespace gpuwhy::vulkan {

// A call of VK_EXT_debug_utils or VK_EXT_debug_marker. A queue's own labels nest apart from its command buffers'
// labels.
struct Label {
  enum class Action : uint8_t { begin, end, insert };

  Action action;
  bool of_queue;
  std::string_view name;
};

bool is_label(Call call);
std::optional<Label> label_in(CallRef call);

}  // namespace gpuwhy::vulkan
