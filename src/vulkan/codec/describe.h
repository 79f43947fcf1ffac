#pragma once

#include "base/json.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::vulkan {

// The arguments of a call that was decoded without a HandleMap, by their Vulkan names. A handle is {"object": ID},
// flags are a list of names, and bulk data is {"bytes": SIZE} with its start as "hex".
Json describe(CallRef call);

// "image_view" for VK_OBJECT_TYPE_IMAGE_VIEW.
std::string object_type_name(VkObjectType type);

}  // namespace gpuwhy::vulkan
