#pragma once

#include <deque>

#include "analysis/bound_state.h"
#include "trim/needs.h"
#include "vulkan/state/writes.h"

namespace gpuwhy::trim {

// What each kept command reads and writes, by the state that is bound as it runs.
class CommandNeeds : private vulkan::WriteListener {
 public:
  CommandNeeds(const Source& source, analysis::Catalog& catalog, const analysis::BoundState& state, Needs& needs)
      : source_(source), catalog_(catalog), state_(state), needs_(needs) {}

  // For any command but the beginning of a pass.
  void add(vulkan::CallRef call, EventId event);
  // For the pass that has just begun. One that is `resumed` loads what its earlier piece has drawn.
  void add_attachments(bool resumed);
  // Whether a draw or a dispatch relies on the state that an earlier command has set.
  [[nodiscard]] bool relies_on(vulkan::Call work, vulkan::CallRef setter, EventId set_at) const;
  void updated(const vulkan::args::vkUpdateDescriptorSets& update);

 private:
  void buffer_written(vulkan::Buffer& buffer, ByteRange range) override;
  void image_written(vulkan::Image& image, const VkImageSubresourceRange& range) override;

  void add_work(vulkan::CallRef work);
  void add_vertices(vulkan::CallRef draw, const analysis::Program& program);
  void add_binding(const analysis::BoundSet& bound, const analysis::ProgramBinding& used);
  void add_descriptor(const vulkan::Descriptor& descriptor, spirv::Access access, uint64_t dynamic_offset);
  void add_addressed(spirv::Access access);
  void add_structures();
  void add_transfer(vulkan::CallRef call);
  void write_box(VkImage image, const VkImageSubresourceLayers& layers, VkOffset3D offset, VkExtent3D extent);

  const Source& source_;
  analysis::Catalog& catalog_;
  const analysis::BoundState& state_;
  Needs& needs_;
  EventId event_{};
  Needs::Writing writing_ = Needs::Writing::partly;  // of the command whose writes are being reported
  // By set: the arrays that have been walked since its last update, with their reach, reading and writing.
  std::unordered_map<ObjectId, std::set<std::tuple<uint32_t, uint32_t, bool, bool>>> walked_;
  // What no command has yet reached by address, in the order of creation.
  std::optional<std::array<std::deque<ObjectId>, 3>> unreached_;
};

}  // namespace gpuwhy::trim
