#pragma once

// A file that has been read through once. Its bytes are in the capture by then, and its objects and commands wait in a
// scratch file, since they may come in any order.

#include <map>

#include "capture/writer.h"
#include "import/webgpu/container.h"
#include "webgpu/objects.h"

namespace gpuwhy::import::wgpuc {

class Document {
 public:
  // Of a value in the scratch file.
  using Place = uint64_t;

  static Result<Document> read(const Path& input, const std::string& shown, const Path& scratch_folder,
                               capture::Writer& writer);

  // With references and payloads in a capture's form.
  Result<Json> value_at(Place place);
  Result<webgpu::Object> object(capture::ObjectId id);
  // None for what is not a number.
  [[nodiscard]] capture::ObjectId id_for(const Json& given) const;
  [[nodiscard]] bool is_ours() const { return webgpu::at(head, "tool") == "gpuwhy"; }

  Json head = Json::object();  // the small values at the top
  std::map<capture::ObjectId, Place> objects;
  std::map<capture::ObjectId, capture::EventId> created;
  std::map<capture::ObjectId, double> fractional_ids;  // by the id that stands for one
  // In the order in which the GPU runs them: a submit, then all that it submits. Then those that are never submitted.
  std::vector<Place> executed;
  std::vector<Place> unsubmitted;
  int64_t slots = 0;  // in the list of commands, where one may be null
  Json method_counts = Json::object();
  Json errors = Json::array();  // `message`, `object` and `count`
  int64_t error_count = 0;
  bool has_shifted_times = false;

 private:
  Document(File scratch, const std::string& shown) : scratch_(std::move(scratch)), shown_(shown) {}

  Result<void> take(std::string_view key, Json value, const Parts& parts);
  Result<void> take_inline_bytes(Json& value, const Parts& parts);
  Result<Place> keep(const Json& value);
  Result<void> take_command(Json command);
  void take_error(const Json& error);
  Result<void> finish();
  void convert(Json& value) const;

  File scratch_;
  const std::string& shown_;
  std::string unwritten_;
  uint64_t written_ = 0;
  std::unordered_map<int64_t, uint64_t> payload_sizes_;
  int64_t inline_payloads_ = 0;
  std::map<double, Place> fractional_objects_;
  std::map<double, capture::ObjectId> stand_ins_;
  std::vector<std::pair<double, capture::EventId>> results_;
  // By the file's names for encoders, passes and command buffers.
  std::map<std::string, std::vector<Place>> lists_;
  std::unordered_map<std::string, std::string> encoder_of_pass_;
  std::map<std::pair<std::string, double>, size_t> error_places_;
  std::vector<bool> passes_timed_;
};

}  // namespace gpuwhy::import::wgpuc
