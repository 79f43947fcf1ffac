#pragma once

// What a capture says, with no device, of the bytes in its buffers and textures.

#include "webgpu/walk.h"

namespace gpuwhy::webgpu {

// Where the bytes of some range of a buffer come from.
struct Sources {
  struct Piece {
    ByteRange bytes;
    std::optional<int64_t> blob;  // none for zeros
    uint64_t offset = 0;          // in the blob
  };

  std::vector<Piece> pieces;
  RangeSet unknown;
  bool computed = false;  // the GPU wrote some of what is unknown, so a replay may know
};

// One aspect of one mip level, with all its layers. Rows are padded to 256 bytes.
struct StoredTexels {
  StoredTexels(const Texture& texture, const Json& form);

  uint32_t mip;
  VkImageAspectFlagBits aspect;
  // What cannot be copied is read by a shader: 32 bits for each channel of each sample, and one channel for depth.
  bool as_values;
  uint32_t samples;
  VkFormat format;  // of the stored bytes
  std::array<uint32_t, 3> extent;
  uint64_t row_bytes;
  uint64_t pitch;
  uint64_t rows;
  int64_t blob;
  bool is_whole;
};

// `key` is "initial" or "stored". Only those that are whole.
std::vector<StoredTexels> texels_in(const Object& texture, std::string_view key);
// With its padding.
Result<Bytes> read_slice(capture::Blobs& blobs, const StoredTexels& texels, uint32_t slice);
// Without the padding. Of several samples it has the first. Not for compressed formats.
image::Picture picture_of(const StoredTexels& texels, ByteView slice);

class Contents {
 public:
  static Result<Contents> of(Recording& recording);

  // Just after the command at that position.
  Sources sources(ObjectId buffer, ByteRange range, Position after, int depth = 0);
  // What is unknown is zero.
  Result<Bytes> read(const Sources& sources, ByteRange range);

  [[nodiscard]] Position last_write(ObjectId texture) const;
  // By a draw or a dispatch, or for a texture by anything.
  [[nodiscard]] bool is_written(ObjectId resource) const;
  // What the texture held when the capture began, as far as that is known.
  [[nodiscard]] std::vector<StoredTexels> initial_texels(const Object& texture) const;
  // Why the stored bytes of this buffer, or of any, may be another's. Empty if there is no sign of it.
  [[nodiscard]] std::string mix_up(std::optional<ObjectId> buffer = std::nullopt) const;

 private:
  struct Touch {
    // The first changes nothing, and only shows what was there.
    enum class By : uint8_t { snapshot, data, copy, gpu };

    Position position;
    By by;
    ByteRange bytes;
    std::optional<int64_t> blob;
    uint64_t held = 0;  // how many of the bytes are known; with no blob, those are zeros
    ObjectId source{};
    uint64_t source_offset = 0;
  };

  explicit Contents(Recording& recording) : recording_(recording) {}

  static Touch touch_with(const Json& data, Position position, Touch::By by, ByteRange bytes);
  std::vector<Touch>& touches_of(ObjectId buffer);
  void note(const Step& step);
  Result<void> note_snapshots(const Step& step);
  // Adds the pieces of `part` that a touch knows, and gives the rest.
  std::vector<ByteRange> take(const Touch& touch, ByteRange part, int depth, Sources& found);

  Recording& recording_;
  std::unordered_map<ObjectId, std::vector<Touch>> touches_;
  std::unordered_map<ObjectId, Position> texture_writes_;
  std::vector<std::pair<ObjectId, Touch>> awaiting_end_;
  std::map<std::pair<uint64_t, int64_t>, ObjectId> first_holders_;  // by a group's entry, and the chunk stored for it
  std::map<ObjectId, ObjectId> look_alikes_;
};

}  // namespace gpuwhy::webgpu
