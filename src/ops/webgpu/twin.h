#pragma once

// The Vulkan capture of wgpu playing a WebGPU capture, and which of its events and objects stand for which.

#include "ops/webgpu/question.h"

namespace gpuwhy::ops::web {

class Twin {
 public:
  // From the user's cache, or made now. It heeds `gpu` and `hang_timeout`.
  static Result<Twin> open(Recording& recording, const std::string& identity, const Args& args, const Front& front);

  [[nodiscard]] const Event& command_of(EventId event) const;
  // The last event of the commands up to that position.
  [[nodiscard]] EventId event_after(Position position) const;
  // A draw's or a dispatch's own, or the one that begins a pass or a debug group. Nothing if wgpu made none.
  [[nodiscard]] std::optional<EventId> event_for(const Event& command) const;
  // Nothing for wgpu's own, and 0 for a buffer that holds an upload.
  [[nodiscard]] std::optional<ObjectId> object_of(ObjectId twin) const;
  // Fails if the replay does not have it.
  [[nodiscard]] Result<ObjectId> object_for(ObjectId id) const;

  // Runs an operation on it. The answer, its errors and its progress are in WebGPU's terms.
  Result<Answer> ask(std::string_view verb, Json arguments, const Question& question) const;

  Path path;
  std::vector<std::string> refusals;
  std::string doubt;

 private:
  static Result<Twin> read(Recording& recording, const capture::Capture& capture);
  explicit Twin(Recording& recording) : recording_(recording) {}

  Recording& recording_;
  std::map<EventId, EventId> commands_;  // by the first event of each
  std::unordered_map<EventId, EventId> ends_;
  std::unordered_map<EventId, EventId> beginnings_;
  std::unordered_map<ObjectId, ObjectId> objects_;
};

// Gives the events and objects of a capture of the player their names, and keeps the links that a Twin reads.
Result<void> link_twin(Recording& recording, const Path& twin, const Json& refusals);

// Why a replay cannot be taken for what the browser did, judged by the stored pictures. Empty if it can.
Result<std::string> doubt_about(Recording& recording, const Twin& twin, const Args& args);

Result<void> translate_answer(const Twin& twin, Recording& recording, Json& answer);
std::string translate_text(const Twin& twin, Recording& recording, std::string_view text);

}  // namespace gpuwhy::ops::web
