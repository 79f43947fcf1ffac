#pragma once

// Goes through the commands in the order in which they run, with what is bound and what each reads and writes.

#include "webgpu/recording.h"

namespace gpuwhy::webgpu {

struct BoundGroup {
  ObjectId id{};
  Json offsets;
  EventId event{};
  std::vector<Entry> entries;
};

struct BoundBuffer {
  ObjectId id{};
  ByteRange bytes;
  std::string index_format;

  bool operator==(const BoundBuffer&) const = default;
};

struct Bindings {
  [[nodiscard]] const Entry* entry_for(const wgsl::Binding& binding) const;

  ObjectId pipeline{};
  std::map<uint32_t, BoundGroup> groups;
  std::map<uint32_t, BoundBuffer> vertices;
  std::optional<BoundBuffer> indices;
};

struct OpenPass {
  struct Setting {
    Json value;
    EventId event;
  };

  const Event* begin = nullptr;  // null outside passes
  Json descriptor;
  std::vector<Attachment> attachments;
  Bindings bound;
  std::map<std::string, Setting> settings;  // by the command that set them
};

enum class Usage : uint8_t {
  load,
  clear,
  target,
  resolve_source,
  resolve,
  sampled,
  storage,
  uniform,
  vertex,
  index,
  indirect,
  copy_source,
  copy_destination,
  upload,  // by the page, or of results that only the browser had
};

struct Access {
  Usage usage{};
  bool reads = false;
  bool writes = false;
  ObjectId resource{};
  ByteRange bytes;     // of a buffer
  View view;           // of a texture
  bool whole = false;  // a write replaces all of that
  const wgsl::Binding* binding = nullptr;
  const Json* data = nullptr;  // of an upload
};

struct Step {
  const Event& event;
  Position position;
  const Json& arguments;
  const OpenPass& pass;  // with this command applied; the command that ends it still sees it
  std::vector<Access> accesses;
  bool repeats = false;  // it binds or sets what was so already
};

Result<void> walk(Recording& recording, Position last, const std::function<Result<void>(const Step&)>& visit);

// What a pipeline does with one aspect of its depth and stencil attachment.
struct Testing {
  bool tests = false;
  bool writes = false;
};
Testing testing_of(const Json& pipeline, VkImageAspectFlags aspect);

// The rows of a copy between a buffer and a texture.
struct CopyRows {
  CopyRows(const View& view, const Json& layout, const Json& size);

  [[nodiscard]] uint64_t offset_of(uint64_t image, uint64_t row) const {
    return offset + (image * image_rows + row) * pitch;
  }
  [[nodiscard]] uint64_t end() const;

  uint64_t offset;
  uint64_t row_bytes;
  uint64_t rows;
  uint64_t images;
  uint64_t pitch;
  uint64_t image_rows;
};

}  // namespace gpuwhy::webgpu
