#pragma once

// Changes the shaders in a decoded call that creates a module, a pipeline or a shader object. The call has ids for
// handles, and `index` counts as in vulkan::shaders_in.

#include "base/arena.h"
#include "base/bytes.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::edit {

// Only for a shader whose code the call itself holds.
void set_code(vulkan::CallRef creation, size_t index, ByteView code, Arena& arena);
// Only for a stage of a pipeline.
void set_module(vulkan::CallRef creation, size_t index, vulkan::ObjectId module);

Bytes encoded(vulkan::CallRef call);
Bytes module_creation(vulkan::ObjectId id, ByteView code);

}  // namespace gpuwhy::edit
