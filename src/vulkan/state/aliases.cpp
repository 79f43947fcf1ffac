#include "vulkan/state/aliases.h"

#include "vulkan/state/writes.h"

namespace gpuwhy::vulkan {
namespace {

bool are_twins(const Image& a, const Image& b) {
  return (a.info.flags & VK_IMAGE_CREATE_ALIAS_BIT) != 0 && a.memory_offset == b.memory_offset &&
         made_alike(a.info, b.info);
}

// One without texels has nothing to lose, and at replay may not have been created yet.
void displace(Image& image) {
  if (!image.is_tiled() || std::ranges::none_of(image.layouts, has_texels)) return;
  image.displaced = true;
  image.set_discarded(image.whole(), true);
}

class Displacer : public WriteListener {
 public:
  explicit Displacer(const Graph& graph) : graph_(graph) {}

  void buffer_written(Buffer& buffer, ByteRange range) override {
    for (Image* image : graph_.images_over(buffer.memory, range.shifted(buffer.memory_offset))) displace(*image);
  }
  void image_written(Image& image, const VkImageSubresourceRange& /*range*/) override { take_memory(graph_, image); }

 private:
  const Graph& graph_;
};

}  // namespace

void take_memory(const Graph& graph, Image& image) {
  for (Image* other : graph.images_over(image.memory, image.in_memory())) {
    if (other == &image || are_twins(image, *other)) {
      other->displaced = false;
    } else {
      displace(*other);
    }
  }
}

bool surely_writes(Call call) {
  static const auto table = [] {
    std::array<bool, call_count> all{};
    for (size_t index = 0; index < call_count; ++index) {
      const std::string_view name = schema::calls[index].arguments.name;
      for (const char* prefix : {"vkCmdCopy", "vkCmdBlit", "vkCmdResolve", "vkCmdClear", "vkCmdFill", "vkCmdUpdate"})
        all[index] = all[index] || name.starts_with(prefix);
    }
    // Where its write ends is not known.
    all[static_cast<size_t>(Call::vkCmdCopyAccelerationStructureToMemoryKHR)] = false;
    return all;
  }();
  return table[static_cast<size_t>(call)];
}

void displace_aliases(CallRef call, const Graph& graph, const Execution& execution) {
  Displacer displacer(graph);
  if (surely_writes(call.call())) report_writes(call, graph, execution, displacer);
}

}  // namespace gpuwhy::vulkan
