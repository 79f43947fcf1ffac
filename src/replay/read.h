#pragma once

// Reading resources back once play has stopped.

#include "image/picture.h"
#include "replay/replayer.h"

namespace gpuwhy::replay {

struct PictureRequest {
  vulkan::ObjectId image{};
  vulkan::Subresource subresource;
  uint32_t slice = 0;  // of a 3D image
  // Without one, the mean of the samples where that has a meaning, else the first.
  std::optional<uint32_t> sample;
  std::optional<VkOffset2D> pixel;         // only this one
  VkFormat seen_as = VK_FORMAT_UNDEFINED;  // the format of a view, where it differs
  VkExtent2D size{1, 1};                   // with `pixel`, the rectangle that begins there
};

struct ReadPicture {
  image::Picture picture;
  VkFormat format{};  // that was read; the picture has another if it was decoded or averaged
  bool is_mean = false;
  bool undefined = false;  // the program had discarded it, or never written it
};

// Compressed texels are decoded by the device.
Result<ReadPicture> read_picture(Replayer& replayer, const PictureRequest& request);

// Every sample of one pixel of an uncompressed image.
struct PixelSamples {
  // As read_picture() gives it.
  [[nodiscard]] image::Texel value(std::optional<uint32_t> sample) const;

  std::vector<image::Texel> samples;
  VkFormat format{};  // that was read
  VkImageAspectFlagBits aspect{};
};
// Each request must have a pixel. They share one wait for the device.
Result<std::vector<PixelSamples>> read_samples(Replayer& replayer, std::span<const PictureRequest> requests);

Result<Bytes> read_buffer(Replayer& replayer, vulkan::ObjectId buffer, ByteRange range);

// What the program itself produced for a frame, which needs no device. Nothing if the capture lacks it.
Result<std::optional<image::Picture>> produced_picture(const capture::Capture& capture, const capture::Frame& frame);

}  // namespace gpuwhy::replay
