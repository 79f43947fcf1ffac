#pragma once

// Which results of a replay would rest on data that the capture lacks. A doubt is a clause that names that data, and
// empty where there is none.

#include "webgpu/contents.h"

namespace gpuwhy::webgpu {

class Gaps {
 public:
  // As things stand just after that position.
  static Result<Gaps> after(Recording& recording, Contents& contents, Position last);

  // In what it holds, or in anything that was drawn to it.
  std::string of_texture(const View& view);
  std::string of_buffer(ObjectId buffer, ByteRange bytes);
  // In the inputs of the last command, and of any.
  [[nodiscard]] const std::string& of_last() const { return last_; }
  [[nodiscard]] const std::string& first() const { return first_; }

 private:
  // A texture's subresources are numbered like a buffer's bytes.
  struct State {
    RangeSet unknown;
    std::string cause;  // empty while it is only that the first contents are lacking
    std::string ever;
  };

  Gaps(Recording& recording, Contents& contents) : objects_(recording.objects), contents_(contents) {}

  State& state_of(ObjectId resource);
  std::vector<ByteRange> ranges_of(const Access& access);
  std::string doubt_in(const Access& access, const Event* reader);
  void take(const Step& step);
  void upload(const Step& step, const Access& access);

  Objects& objects_;
  Contents& contents_;
  std::unordered_map<ObjectId, State> states_;
  std::string last_;
  std::string first_;
};

// Whether the capture holds all that an upload to a texture gives it.
bool has_all_texels(const Step& step, const Access& upload);

}  // namespace gpuwhy::webgpu
