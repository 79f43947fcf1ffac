#pragma once

#include <map>

#include "vulkan/transfer/batch.h"

namespace gpuwhy::vulkan {

// Copies between one sample of a multisampled image and a plain image of the same format, which Vulkan's copy commands
// cannot do. It draws, with a sample mask choosing the destination sample, and sets stencil one bit at a time, so it
// needs no optional feature.
class SampleCopier {
 public:
  explicit SampleCopier(Batch& batch) : batch_(batch), owner_(batch.gpu()) {}

  // Either image is the multisampled one. Only the texels of the boxes, which differ in layer and sample alone, change.
  Result<void> copy(Image& source, const ImageBox& from, Image& destination, const ImageBox& to);

 private:
  struct Key {
    VkFormat format;
    VkImageAspectFlagBits aspect;
    VkSampleCountFlagBits samples;  // of the destination
    uint32_t sample;

    auto operator<=>(const Key&) const = default;
  };
  struct Program {
    VkRenderPass pass;
    VkPipeline pipeline;
  };

  Result<void> create_layouts();
  Result<VkRenderPass> create_pass(const Key& key);
  Result<Program> program_for(const Key& key);
  Result<VkImageView> view_of(const Image& image, const Subresource& subresource, VkImageAspectFlags aspects);
  Result<VkDescriptorSet> set_for(VkImageView view);

  Batch& batch_;
  Owner owner_;
  VkDescriptorSetLayout set_layout_ = VK_NULL_HANDLE;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  std::map<Key, Program> programs_;
};

}  // namespace gpuwhy::vulkan
