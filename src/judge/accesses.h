#pragma once

// Tells the flow what commands and descriptors read and write.

#include "judge/survey.h"

namespace gpuwhy::judge {

// A part of a resource.
struct Part {
  Index resource = none;
  std::vector<ByteRange> ranges;
  bool whole = false;  // a write replaces all of it
  uint64_t bytes = 0;
};

// A copy, a blit, a resolve, a fill or a clear outside a pass.
struct Transfer {
  Work::Type type = Work::Type::copy;
  std::vector<Part> sources;
  std::vector<Part> destinations;
};

class Accesses {
 public:
  explicit Accesses(Survey& survey) : survey_(survey), flow_(survey.flow) {}

  // None unless it is an image or a buffer.
  Index resource(ObjectId id);
  Part image_part(ObjectId image, const VkImageSubresourceRange& range);
  Part buffer_part(ObjectId buffer, uint64_t offset, uint64_t size);
  std::optional<Transfer> transfer_in(vulkan::CallRef call);

  // These are all done by the newest piece of work.
  void read(Index resource, Ranges ranges, How how, EventId event, bool possible = false);
  void read_buffer(ObjectId buffer, How how, EventId event);
  void write(Index resource, Ranges ranges, How how, EventId event, bool whole = false, uint64_t bytes = 0);
  // Gives a number that differs where the images or samplers do.
  uint64_t use_descriptors(const analysis::BoundState& state, const analysis::BindPoint& point,
                           const analysis::Program& program, EventId event);

  void updated(const vulkan::args::vkUpdateDescriptorSets& update);
  // A read of what the capture found is wrong too, if the capture ends by discarding that.
  void note_inherited(Index resource, Ranges ranges, How how, EventId event);
  void finish();

 private:
  // A large array of descriptors that shaders index. After its first use, only what has been written matters.
  struct Array {
    std::unordered_map<Index, std::vector<vulkan::Descriptor>> slots;  // by resource
    std::vector<Index> written;
    size_t writes_seen = 0;
    Index read_by = none;
    Index written_by = none;
  };
  struct Inherited {
    UndefinedRead read;
    std::vector<ByteRange> ranges;
  };

  Part box_part(VkImage image, const VkImageSubresourceLayers& layers, VkExtent3D extent);
  const Part& view_part(ObjectId view);
  void use(const vulkan::Descriptor& descriptor, uint64_t dynamic_offset, spirv::Access access, bool possible,
           EventId event);
  void use_array(ObjectId set, const analysis::SetBinding& binding, uint32_t end, spirv::Access access, EventId event);
  [[nodiscard]] Index work() const { return survey_.works.size() - 1; }

  Survey& survey_;
  Flow& flow_;
  std::unordered_map<ObjectId, Index> resources_;
  std::unordered_map<ObjectId, Part> views_;
  std::unordered_map<ObjectId, std::map<std::pair<uint32_t, uint32_t>, Array>> arrays_;  // by set, binding and end
  std::unordered_map<Index, Inherited> inherited_;                                       // the first, by resource
  std::unordered_map<Index, Index> last_undefined_;                                      // the work, by resource
};

}  // namespace gpuwhy::judge
