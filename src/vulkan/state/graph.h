#pragma once

#include <unordered_map>

#include "vulkan/state/descriptors.h"
#include "vulkan/state/image.h"
#include "vulkan/state/render_pass.h"

namespace gpuwhy::vulkan {

// The member through which a call returns what it creates, or null.
const schema::Member* created_member(Call call);

// The objects of one device. The layer, the importer and replay all feed it the same decoded calls, in which handles
// are ids. It takes any ids and counts safely, since they may come from a damaged file or a faulty program.
class Graph {
 public:
  // Adds the one object that `call` creates. Null if the call is not of that form.
  Object* create(CallRef call);
  // For what has no creating call: a queue.
  Object& add(ObjectId id, VkObjectType type);
  // The object stays, no longer alive, until a sweep finds that nothing needs it.
  void destroy(Object& object);
  void sweep();

  // Applies a call of the host that changes objects: a bind, a descriptor update, a query reset or a transition.
  void update(CallRef call);

  // Once the image is bound.
  void set_footprint(Image& image, uint64_t size);

  [[nodiscard]] Object* find(ObjectId id) const;
  template <class T>
  [[nodiscard]] T* find(ObjectId id) const {
    Object* object = find(id);
    return object != nullptr && object->type == T::object_type ? static_cast<T*>(object) : nullptr;
  }
  template <class T, class Handle>
  [[nodiscard]] T* find(Handle* id) const {
    return find<T>(id_in(id));
  }

  // In order of creation, so each comes after all that it needs.
  [[nodiscard]] std::vector<Object*> all() const;
  template <class T>
  [[nodiscard]] std::vector<T*> all() const {
    std::vector<T*> chosen;
    for (Object* object : all(T::object_type)) chosen.push_back(static_cast<T*>(object));
    return chosen;
  }

  // Whether it is alive and has memory that is alive.
  [[nodiscard]] bool is_backed(const Resource& resource) const;
  // Whether everything that the descriptor names is still there.
  [[nodiscard]] bool is_usable(const Descriptor& descriptor) const;
  // Whether anything so far reaches buffers through device addresses: a shader, or an acceleration structure.
  [[nodiscard]] bool uses_addresses() const { return uses_addresses_; }
  [[nodiscard]] std::vector<Image*> images_over(ObjectId memory, ByteRange range) const;
  // At replay there may be several even without aliasing, as the program may have been given an address again.
  [[nodiscard]] std::vector<Buffer*> buffers_at(uint64_t address) const;
  void mark_built(AccelerationStructure& structure) { structure.built = ++builds_; }

 private:
  [[nodiscard]] std::vector<Object*> all(VkObjectType type) const;
  [[nodiscard]] std::shared_ptr<Object> make(CallRef call) const;

  std::unordered_map<ObjectId, std::shared_ptr<Object>> objects_;
  std::vector<ObjectId> retired_;
  size_t sweep_at_ = 0;
  uint64_t builds_ = 0;
  bool uses_addresses_ = false;
};

}  // namespace gpuwhy::vulkan
