#pragma once

// The labels by which the player's Vulkan calls are traced back to the page's commands and objects.

#include "base/text.h"
#include "webgpu/forms.h"

namespace gpuwhy::webgpu {

// An object's name, or a marker that comes just before a command. Buffers that hold the page's uploads are object 0.
inline constexpr char point_sign = '#';
// A marker around a pass or a debug group.
inline constexpr char scope_sign = '[';

template <class Id>
std::string label_for(char sign, Id id) {
  return sign + std::to_string(std::to_underlying(id));
}

template <class Id>
std::optional<Id> id_in_label(char sign, std::string_view label) {
  const auto number = label.starts_with(sign) ? parse_number<int64_t>(label.substr(1)) : std::nullopt;
  return number ? std::optional(Id{*number}) : std::nullopt;
}

}  // namespace gpuwhy::webgpu
