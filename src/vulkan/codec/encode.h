#pragma once

// A call's bytes are its stable id (4 bytes), then its arguments in the order of their declaration:
//   a number, enumeration or flags   a varint           a float or union   its bytes
//   a handle                         its object's id    a string           0 if null, else length + 1 and the text
//   a pointer                        0 if null or ignored, else its count + 1 and the elements
//   a structure with an sType        its members, then each chained structure as sType + 1 and members, then 0

#include "base/wire.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::vulkan {

struct SubpassUse {
  bool color = false;
  bool depth_stencil = false;
};

// What the encoder must ask about the program's objects.
class Facts {
 public:
  virtual ~Facts() = default;

  // ObjectId::none for a handle that is not alive: an ignored one may hold anything.
  virtual ObjectId id_of(VkObjectType type, uint64_t handle) = 0;
  virtual SubpassUse subpass_use(VkRenderPass pass, uint32_t subpass) = 0;
  // A chained structure was left out because the codec does not know it.
  virtual void unknown_structure(VkStructureType tag) = 0;
};

// The structure being encoded, and those around it.
struct schema::Scope {
  const void* data;
  const Structure& type;
  const Scope* outer;
  Facts& facts;
};

void encode(CallRef call, Facts& facts, WireWriter& out);

}  // namespace gpuwhy::vulkan
