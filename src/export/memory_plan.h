#pragma once

// Says which resources share memory, and turns writes to the captured memory into writes to them. The runtime chooses
// types, sizes and offsets, so this keeps only what replay::Placement keeps.

#include "export/transcript.h"

namespace gpuwhy::repro {

class MemoryPlan {
 public:
  using Run = vulkan::record::HostWrite::Run;

  MemoryPlan(const replay::Setup& setup, const Addresses& addresses, Transcript& transcript, Sources& sources)
      : setup_(setup), addresses_(addresses), transcript_(transcript), sources_(sources) {}

  // Once the resources have been created.
  void give_memory();
  void write(vulkan::ObjectId memory, std::span<const Run> runs);

 private:
  // Resources that overlap, or one that overlaps none.
  struct Group {
    std::vector<const vulkan::Resource*> members;
    ByteRange captured;
    std::string variable;  // through which they are written
  };

  void place_tiled_images();
  void place(Group& group);
  [[nodiscard]] bool is_aliased(const vulkan::Resource& resource, std::span<const vulkan::Resource* const> among) const;
  void write(const Group& group, std::span<const Run> runs);
  void write_rows(const vulkan::Image& linear, std::span<const Run> runs);

  const replay::Setup& setup_;
  const Addresses& addresses_;
  Transcript& transcript_;
  Sources& sources_;
  std::map<vulkan::ObjectId, std::vector<Group>> groups_;              // by memory, in order of offset
  std::multimap<vulkan::ObjectId, const vulkan::Image*> lone_linear_;  // by memory
  size_t shared_ = 0;
};

}  // namespace gpuwhy::repro
