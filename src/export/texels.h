#pragma once

// The statements that put texels into images, and that take the picture out of one.

#include "export/transcript.h"
#include "vulkan/transfer/sample_copier.h"

namespace gpuwhy::repro {

// What the project writes as its PNG.
struct PictureChoice {
  capture::EventId event{};  // just after it
  vulkan::ObjectId image{};
  uint32_t mip = 0;
  uint32_t layer = 0;  // or the slice of a 3D image
  VkFormat seen_as = VK_FORMAT_UNDEFINED;
  bool opaque = false;
};

class Texels {
 public:
  Texels(Transcript& transcript, vulkan::Batch& batch)
      : transcript_(transcript), batch_(batch), owner_(batch.gpu()), samples_(batch) {}

  // Both leave the image in its layout.
  Result<void> upload(vulkan::Image& image, const vulkan::ImageBox& box, ByteView bytes);
  Result<void> write_picture(vulkan::Image& image, const PictureChoice& choice);

 private:
  // The plain image through which one sample of a multisampled one is copied.
  Result<vulkan::Image*> stand_in_for(const vulkan::Image& multisampled);

  Transcript& transcript_;
  vulkan::Batch& batch_;
  std::map<std::tuple<VkFormat, uint32_t, uint32_t>, vulkan::Image> stand_ins_;
  vulkan::Owner owner_;
  vulkan::SampleCopier samples_;
};

}  // namespace gpuwhy::repro
