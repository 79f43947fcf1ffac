#pragma once

// The objects that kept events name, and the parts of resources that they read and write. Events must come in order, as
// what is replaced before it is read needs no contents.

#include <unordered_set>

#include "trim/source.h"

namespace gpuwhy::trim {

class Needs {
 public:
  struct ImagePart {
    bool wanted = false;  // as it was at the start
    bool replaced = false;
    bool written = false;
  };
  // By the offsets of one allocation, which aliases share.
  struct MemoryParts {
    RangeSet wanted;
    RangeSet replaced;
    RangeSet touched;
  };
  enum class Writing : uint8_t { partly, wholly };

  explicit Needs(const Source& source) : source_(&source) {}

  // With all that it was made from.
  void name(ObjectId id);
  void name_all(vulkan::CallRef call);
  [[nodiscard]] bool has(ObjectId id) const { return objects.contains(id); }

  // `size` may be VK_WHOLE_SIZE.
  void read(ObjectId buffer, uint64_t offset, uint64_t size);
  void write(ObjectId buffer, uint64_t offset, uint64_t size, Writing how);
  void read(ObjectId image, const VkImageSubresourceRange& range);
  void write(ObjectId image, const VkImageSubresourceRange& range, Writing how);
  // Of every resource that has been named.
  void want_everything();

  std::unordered_set<ObjectId> objects;
  std::set<std::pair<ObjectId, uint32_t>> bindings;   // of descriptor sets, that shaders use
  std::map<ObjectId, std::vector<ImagePart>> images;  // by Image::index_of
  std::map<ObjectId, MemoryParts> memories;
  std::map<ObjectId, RangeSet> written_buffers;
  bool builds_structures = false;
  bool copies_queries = false;

 private:
  void each_part(ObjectId image, const VkImageSubresourceRange& range, const std::function<void(ImagePart&)>& visit);

  const Source* source_;
};

}  // namespace gpuwhy::trim
