#pragma once

// Shows the program only the device that the user chose.

#include <vulkan/vulkan_core.h>

#include <string_view>

namespace gpuwhy::layer {

// Our version of an instance-level function, or null if we have none or no device was chosen.
PFN_vkVoidFunction device_choice_hook(std::string_view name);

}  // namespace gpuwhy::layer
