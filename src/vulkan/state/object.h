#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/range_set.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::vulkan {

struct Object : std::enable_shared_from_this<Object> {
  virtual ~Object() = default;

  ObjectId id{};
  VkObjectType type{};
  uint64_t handle = 0;  // on the device in use
  bool alive = true;
  std::string name;
  Bytes creation;  // the encoded call, which creates this object alone
  // What `creation` refers to. A program may destroy those first, yet replay must create them.
  std::vector<std::shared_ptr<Object>> needs;

  template <class Handle>
  [[nodiscard]] Handle as() const {
    return handle_from<Handle>(handle);
  }
};

struct Memory : Object {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_DEVICE_MEMORY;
  struct Tenant {
    ObjectId image;
    ByteRange range;
  };

  uint64_t size = 0;
  uint32_t type_index = 0;
  ObjectId origin{};            // the allocation of the same device that this one imports
  std::vector<Tenant> tenants;  // the images whose footprints are known
  uint64_t opaque_address = 0;  // with which the driver gives it the same addresses again
};

// A buffer or an image.
struct Resource : Object {
  ObjectId memory{};
  uint64_t memory_offset = 0;
};

struct Buffer : Resource {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_BUFFER;
  uint64_t size = 0;
  VkBufferUsageFlags2 usage = 0;
  uint64_t address = 0;  // where the program asked for it
  uint64_t opaque_address = 0;

  // The bytes from `offset`, kept inside the buffer. `length` may be VK_WHOLE_SIZE.
  [[nodiscard]] ByteRange range(uint64_t offset, uint64_t length) const {
    offset = std::min(offset, size);
    return {offset, offset + std::min(length, size - offset)};
  }
  [[nodiscard]] ByteRange in_memory() const { return {memory_offset, memory_offset + size}; }
};

struct BufferView : Object {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_BUFFER_VIEW;
  ObjectId buffer{};
  uint64_t offset = 0;
  uint64_t range = 0;
};

struct AccelerationStructure : Object {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR;
  ObjectId buffer{};
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t address = 0;  // where the program asked for it
  uint64_t built = 0;    // higher for a later build or copy; 0 if it holds nothing
  bool top_level = false;
};

struct QueryPool : Object {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_QUERY_POOL;
  uint32_t values_per_query = 1;
  std::vector<bool> written;  // by query, since its last reset

  void mark(uint64_t first, uint64_t count, bool value) {
    for (uint64_t query = first; query < std::min<uint64_t>(first + count, written.size()); ++query)
      written[query] = value;
  }
};

}  // namespace gpuwhy::vulkan
