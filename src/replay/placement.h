#pragma once

// Gives replay's buffers and images their memory. Sizes, alignments and memory types differ between devices, so nothing
// keeps its captured offset. What is kept is what a valid program can rely on: buffers that overlapped still overlap in
// the same way, so do linear images whose rows lie as they did, and images made alike at one place share their memory.

#include "replay/device.h"
#include "vulkan/transfer/transfer.h"

namespace gpuwhy::replay {

class Placement {
 public:
  // Bytes of a buffer that covers a whole block of memory.
  struct Span {
    VkBuffer block = VK_NULL_HANDLE;
    uint64_t block_bytes = 0;
    ByteRange range;
  };

  // Maps the addresses that buffers must have, in case the device is lavapipe, before a driver is loaded and takes
  // them.
  static Result<std::unique_ptr<Placement>> reserve(const Setup& setup);

  // Once the resources have been created. `owner` gets the memory.
  Result<void> place(const Device& device, vulkan::Owner& owner);

  // Sets what the program never defined to a pattern. Indirect arguments stay zero, so that no pattern can hang the
  // GPU.
  void fill_undefined(vulkan::Batch& batch, uint32_t pattern) const;
  // Writes to whatever lay at these offsets of the captured memory.
  Result<void> write(vulkan::Transfer& transfer, vulkan::ObjectId memory,
                     std::span<const vulkan::record::HostWrite::Run> runs) const;

  // All that write() could change for these offsets of the captured memory.
  [[nodiscard]] std::vector<Span> spans_of(vulkan::ObjectId memory, ByteRange captured) const;
  // Nothing for a resource with no memory, or for an image whose bytes are private to the driver.
  [[nodiscard]] std::optional<Span> span_of(const vulkan::Resource& resource, ByteRange part = all_bytes) const;
  // Itself too.
  [[nodiscard]] std::span<vulkan::Resource* const> sharing_memory_with(const vulkan::Image& placed) const;

 private:
  struct Block {
    VkDeviceMemory memory = VK_NULL_HANDLE;
    VkBuffer whole = VK_NULL_HANDLE;  // covers the block, where its memory type allows
    uint64_t size = 0;
  };
  // Resources that share bytes, and so are placed as one.
  struct Group {
    std::vector<vulkan::Resource*> members;
    ByteRange captured;  // in their memory
    VkMemoryRequirements needs{0, 1, ~0U};
    uint64_t aligned_at = 0;  // the captured offset of its most demanding member
    uint64_t address = 0;     // that it must have
    bool starts_defined = false;
    bool holds_indirect_arguments = false;
    size_t block = 0;
    uint64_t offset = 0;
  };
  struct Reserved {
    ByteRange addresses;
    std::shared_ptr<void> mapping;
  };

  explicit Placement(const Setup& setup) : setup_(setup) {}

  void group_buffers();
  void group_images();
  [[nodiscard]] std::span<const Group> groups_over(vulkan::ObjectId memory, ByteRange range) const;
  bool join_aliases(const vulkan::Gpu& gpu, vulkan::Image& linear);
  Result<void> separate_misaligned(const vulkan::Gpu& gpu, Group& group);
  static void measure(const vulkan::Gpu& gpu, Group& group);
  Result<void> add_block(const vulkan::Gpu& gpu, vulkan::Owner& owner, VkMemoryRequirements needs, bool of_buffers,
                         void* host);
  Result<void> place_at_mappings(const vulkan::Gpu& gpu, vulkan::Owner& owner);
  Result<void> place_as_captured(const vulkan::Gpu& gpu, vulkan::Owner& owner);
  Result<void> pack(const vulkan::Gpu& gpu, vulkan::Owner& owner, std::span<Group> groups, bool of_buffers);
  Result<void> bind_members(const vulkan::Gpu& gpu, const Group& group) const;
  Result<void> write_linear(vulkan::Transfer& transfer, const Group& group,
                            std::span<const vulkan::record::HostWrite::Run> runs) const;

  const Setup& setup_;
  std::vector<Group> buffers_;  // by memory, then by offset; with the linear images that share their bytes
  std::vector<Group> strays_;   // buffers that took another's place, at an offset that this device does not allow
  std::vector<Group> linear_images_;
  std::vector<Group> tiled_images_;
  std::unordered_map<const vulkan::Resource*, const Group*> groups_;
  std::vector<Reserved> reserved_;
  std::shared_ptr<void> forbidden_;
  std::vector<Block> blocks_;
  bool with_addresses_ = false;
};

}  // namespace gpuwhy::replay
