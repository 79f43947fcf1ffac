#pragma once

#include "base/arena.h"
#include "base/result.h"
#include "base/wire.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::vulkan {

// Gives the handle that stands for an object in a decoded call, and the layout that stands for an image layout.
class HandleMap {
 public:
  virtual ~HandleMap() = default;
  virtual uint64_t handle_of(VkObjectType type, ObjectId id) = 0;
  virtual VkImageLayout layout_for(VkImageLayout layout) { return layout; }
};

// Decodes the next call into real Vulkan structures in `arena`, which the caller may change. Without `handles`, and
// always in outputs, a handle holds its object's id. A first argument that is a device or a command buffer is null.
//
// Any bytes are safe: each array is as long as its count says, and only an optional pointer can be null.
Result<CallRef> decode(WireReader& in, Arena& arena, HandleMap* handles = nullptr);
Result<CallRef> decode(ByteView bytes, Arena& arena, HandleMap* handles = nullptr);

// Which call these bytes begin with, without decoding it.
std::optional<Call> peek_call(ByteView bytes);

}  // namespace gpuwhy::vulkan
