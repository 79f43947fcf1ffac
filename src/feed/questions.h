#pragma once

// What the capture layer is asked about a running program, and what it answers. Each is a file in the feed's folder.

#include "vulkan/state/records.h"

namespace gpuwhy::feed {

// A stage of a pipeline, counted as in vulkan::shaders_in.
struct StagePlace {
  vulkan::ObjectId pipeline{};
  uint64_t index = 0;
  GPUWHY_FIELDS(pipeline, index)

  bool operator==(const StagePlace&) const = default;
};

struct Question {
  enum class Kind : uint8_t {
    buffer,
    image,
    objects,  // the answer is a journal with no contents and no frames
    replace,
    restore,
  };

  Kind kind{};
  std::string name;  // or an id
  uint64_t offset = 0;
  uint64_t size = 0;
  VkImageAspectFlagBits aspect{};  // none for the image's first
  uint32_t mip = 0;
  uint32_t layer = 0;
  std::vector<StagePlace> stages;
  std::vector<vulkan::ObjectId> pipelines;  // those of `stages`, and all that are linked from them
  ByteView code;
  GPUWHY_FIELDS(kind, name, offset, size, aspect, mip, layer, stages, pipelines, code)
};

// The answer's file holds this, and then the bytes that were read.
struct Reply {
  vulkan::ObjectId id{};
  std::string name;
  uint64_t frame = 0;  // how many had been presented
  uint64_t size = 0;
  VkFormat format{};
  VkImageAspectFlagBits aspect{};
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t samples = 1;
  uint64_t pipelines = 0;
  std::vector<std::string> restored;
  GPUWHY_FIELDS(id, name, frame, size, format, aspect, width, height, samples, pipelines, restored)
};

inline constexpr uint64_t most_bytes_read = uint64_t{1} << 29;

}  // namespace gpuwhy::feed
