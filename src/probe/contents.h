#pragma once

// Buffers and images as they are at one moment, read in pages and tiles as they are asked for.

#include <map>

#include "replay/read.h"

namespace gpuwhy::probe {

struct TexelAddress {
  vulkan::ObjectId image{};
  vulkan::Subresource subresource;
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t z = 0;
  uint32_t sample = 0;
  VkFormat seen_as = VK_FORMAT_UNDEFINED;  // the format of a view

  auto operator<=>(const TexelAddress&) const = default;
};

replay::PictureRequest request_for(const TexelAddress& at, bool multisampled = true);

// Of 2, 4 or 8 bytes.
double float_in(ByteView bytes);

struct StoredTexel {
  image::Texel value{};    // for an sRGB format, the stored value
  bool undefined = false;  // the program had discarded it, or never written it
};

// Any call may move the replay to that moment.
class Contents {
 public:
  Contents(replay::Replayer& replayer, capture::EventId after) : replayer_(replayer), after_(after) {}

  // False beyond the end of the buffer.
  Result<bool> read(vulkan::ObjectId buffer, uint64_t offset, std::span<uint8_t> into);
  Result<StoredTexel> texel(const TexelAddress& at);
  // One element of a texel buffer, which starts at `offset`.
  Result<std::optional<image::Texel>> texel(vulkan::ObjectId buffer, uint64_t offset, VkFormat format);

 private:
  void make_room(uint64_t bytes);

  replay::Replayer& replayer_;
  capture::EventId after_;
  std::map<std::pair<vulkan::ObjectId, uint64_t>, Bytes> pages_;
  std::map<TexelAddress, replay::ReadPicture> tiles_;  // by their corners
  uint64_t held_bytes_ = 0;
};

inline capture::EventId before(capture::EventId event) {
  return capture::EventId{std::to_underlying(event) - 1};
}

}  // namespace gpuwhy::probe
