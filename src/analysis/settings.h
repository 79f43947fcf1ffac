#pragma once

// The fixed-function state of a draw, as one table: where a pipeline gives each setting, and which command sets it.

#include "base/json.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::analysis {

// A path names members, joined by "/". A "*" stands for each element of a list.
struct Setting {
  struct Dynamic {
    VkDynamicState state = VK_DYNAMIC_STATE_MAX_ENUM;
    std::optional<vulkan::Call> call;
    std::string_view argument;
  };

  [[nodiscard]] VkGraphicsPipelineLibraryFlagsEXT parts() const;
  // The structure of VkGraphicsPipelineCreateInfo that holds it.
  [[nodiscard]] std::string_view holder() const {
    return std::string_view(in_pipeline).substr(0, in_pipeline.find('/'));
  }

  std::string name;
  // When it applies: an earlier setting that is on, or a fact of the draw: vertices, tessellation, fragments, depth,
  // stencil or color. Empty for always.
  std::string_view needs;
  std::string in_pipeline;
  Dynamic dynamic;
  bool optional = false;  // a draw may leave it unset, depending on the device's features or on what it draws
  Dynamic otherwise;      // a second way to set it
};

std::span<const Setting> settings();
// For names in our own code.
size_t setting_index(std::string_view name);

// Null if it is not there.
Json value_at(const Json& root, std::string_view path);
// Null if there is no such element.
const Json& element(const Json& list, size_t index);
// Whether it is true, or a list with something true.
bool is_on(const Json& value);

// The settings that a command may change, by their places in the table.
std::span<const size_t> settings_set_by(vulkan::Call call);
// Changes `value` as the command with these described arguments does. False if it is for the other face.
bool apply_command(const Setting& setting, vulkan::Call call, const Json& arguments, Json& value);

}  // namespace gpuwhy::analysis
