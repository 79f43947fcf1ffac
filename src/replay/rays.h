#pragma once

#include "replay/binding_tables.h"
#include "replay/device.h"
#include "vulkan/state/builds.h"
#include "vulkan/transfer/structures.h"

namespace gpuwhy::replay {

// What ray tracing needs at replay beyond its commands as they were. Structures live in the program's buffers, at the
// addresses that they had, and vulkan::report_writes names the bytes that each build or copy changes. All that this
// remembers of earlier commands is what is bound, so play may go on from any event at which that is bound again.
class Rays {
 public:
  Rays(const Setup& setup, const Device& device, vulkan::Transfer& transfer)
      : setup_(setup), device_(device), batch_(transfer.batch()), structures_(transfer), tables_(setup, batch_) {}

  // Takes a record::InitialStructure.
  Result<void> restore(ByteView payload, ByteView bulk);
  // Sees each command just before it is recorded, and may change it or record others first.
  Result<void> prepare(vulkan::CallRef live, vulkan::CallRef with_ids, Arena& arena);
  // When the command buffer ends.
  void forget_bound() { bound_ = {}; }

 private:
  // What a translation of binding tables depends on, or disturbs.
  struct Bound {
    VkPipeline rays = VK_NULL_HANDLE;
    VkPipeline compute = VK_NULL_HANDLE;
    VkShaderEXT compute_shader = VK_NULL_HANDLE;
    std::optional<VkConditionalRenderingBeginInfoEXT> condition;
  };

  Result<void> prepare_build(vulkan::BuildCall& live, const vulkan::BuildCall& with_ids, Arena& arena) const;
  template <class Trace>
  Result<void> prepare_trace(Trace& live);
  void follow_binding(vulkan::CallRef live);

  const Setup& setup_;
  const Device& device_;
  vulkan::Batch& batch_;
  vulkan::StructureTransfer structures_;
  BindingTables tables_;
  Bound bound_;
};

}  // namespace gpuwhy::replay
