#pragma once

#include "ops/webgpu/question.h"
#include "wgsl/values.h"

namespace gpuwhy::ops::web {

// Buffers' bytes just after one command: from the capture where it has them, and else from a replay.
class BufferReader {
 public:
  BufferReader(Question& question, Position after) : question_(question), after_(after) {}

  // False if any of them is not known.
  bool read(ObjectId buffer, uint64_t offset, std::span<uint8_t> into);
  wgsl::Memory memory(ObjectId buffer, ByteRange bytes);
  // Adds `missing`: why some bytes were not known.
  Result<void> finish(Json& answer);

 private:
  struct Page {
    Bytes bytes;
    RangeSet unknown;
  };

  Result<Page> load_page(ObjectId buffer, ByteRange range);
  Result<Bytes> replayed(ObjectId buffer, ByteRange range);

  Question& question_;
  Position after_;
  std::optional<Gaps> gaps_;
  std::map<std::pair<ObjectId, uint64_t>, Page> pages_;
  std::map<ObjectId, std::string> reasons_;
  std::map<ObjectId, std::string> missing_;
  std::string mix_up_;
  bool has_replayed_ = false;
  Result<void> state_;
};

// What is bound as that command runs.
Result<OpenPass> pass_at(Recording& recording, Position position);

}  // namespace gpuwhy::ops::web
