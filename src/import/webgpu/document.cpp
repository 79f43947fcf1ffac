#include "import/webgpu/document.h"

#include "capture/blobs.h"

namespace gpuwhy::import::wgpuc {
namespace {

using namespace webgpu;

constexpr size_t scratch_block_bytes = 1 << 20;
constexpr size_t most_distinct_errors = 1000;
constexpr size_t most_distinct_methods = 1000;
constexpr double largest_id = 0x1p52;
constexpr auto kept_keys = std::to_array<std::string_view>({"schemaVersion", "tool", "toolVersion", "frame", "submit",
                                                            "frameStats", "url", "browser", "lacks", "lacksCommands"});

// "RenderPipeline" gives render_pipeline.
std::string type_for(std::string_view name) {
  std::string type;
  for (const char letter : name.starts_with("GPU") ? name.substr(3) : name) {
    const bool capital = letter >= 'A' && letter <= 'Z';
    if (capital && !type.empty()) type += '_';
    type += capital ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return type;
}

// WebGPU Inspector stores depth as floats, whatever its format.
Json stored_mips(const Object& object, const Json& mips) {
  const bool is_depth = Texture(object).format.starts_with("depth");
  Json list = Json::array();
  for (const Json& mip : items(mips)) {
    list.push_back({{"mip", at(mip, "mipLevel")},
                    {"aspect", is_depth ? "depth" : "color"},
                    {"as_values", is_depth},
                    {"data", at(mip, "data")}});
  }
  return list;
}

}  // namespace

Result<Document> Document::read(const Path& input, const std::string& shown, const Path& scratch_folder,
                                capture::Writer& writer) {
  Document document(TRY(File::create_scratch(scratch_folder)), shown);
  Parts parts;
  parts.value = [&](std::string_view key, Json value) { return document.take(key, std::move(value), parts); };
  parts.bytes = [&](int64_t payload, uint64_t offset, ByteView bytes) {
    document.payload_sizes_[payload] = offset + bytes.size();
    return writer.add_piece(payload, offset / capture::Blobs::piece_bytes, bytes);
  };
  TRY(read_container(input, shown, parts));
  TRY(document.finish());
  return document;
}

Result<void> Document::take(std::string_view key, Json value, const Parts& parts) {
  TRY(take_inline_bytes(value, parts));
  if (key == "commands") return take_command(std::move(value));
  if (key == "validationErrors") take_error(value);
  if (std::ranges::contains(kept_keys, key)) head[key] = value;
  if (key != "objects" || !at(value, "id").is_number()) return {};
  const auto id = value["id"].get<double>();
  if (id == 0 || std::abs(id) > largest_id) return {};
  (id == std::trunc(id) ? objects[ObjectId{static_cast<int64_t>(id)}] : fractional_objects_[id]) = TRY(keep(value));
  return {};
}

Result<void> Document::take_inline_bytes(Json& value, const Parts& parts) {
  if (value.contains("__base64")) {
    TRY(give_base64(parts, --inline_payloads_, value["__base64"], shown_));
    value.erase("__base64");
    value["__payloadId"] = inline_payloads_;
  } else if (value.is_structured()) {
    for (Json& inner : value) TRY(take_inline_bytes(inner, parts));
  }
  return {};
}

Result<Document::Place> Document::keep(const Json& value) {
  const Place place = written_ + unwritten_.size();
  const std::string text = json_text(value);
  unwritten_.append(as_text(bytes_of(uint64_t{text.size()}))).append(text);
  if (unwritten_.size() >= scratch_block_bytes) {
    written_ += unwritten_.size();
    TRY(scratch_.append(text_bytes(std::exchange(unwritten_, {}))));
  }
  return place;
}

Result<void> Document::take_command(Json command) {
  const int64_t index = slots++;
  if (command.is_null()) return {};
  const std::string method(text_in(at(command, "method")));
  if (method.empty()) return fail("command {} of {} names no method; export it again", index, shown_);
  if (method_counts.size() < most_distinct_methods || method_counts.contains(method))
    method_counts[method] = whole_in(at(method_counts, method)) + 1;
  command["index"] = index;
  command.erase("stacktrace");
  const Place place = TRY(keep(command));
  const Json& result = at(command, "result");
  if (result.is_number() && result != 0 && method != "getBindGroupLayout")
    results_.emplace_back(result.get<double>(), EventId{index});

  const std::string_view owner = text_in(at(command, "class"));
  const std::string name = json_text(at(command, "object"));
  if (owner == "GPUCommandEncoder") {
    lists_[name].push_back(place);
    if (method.ends_with("Pass")) {
      encoder_of_pass_[json_text(result)] = name;
      const Json& writes = at(item(at(command, "args"), 0), "timestampWrites");
      if (passes_timed_.empty()) has_shifted_times = at(writes, "beginningOfPassWriteIndex") == 0;
      passes_timed_.push_back(at(command, "duration").is_number());
    }
    if (method == "finish") lists_[json_text(result)] = std::move(lists_.extract(name).mapped());
  } else if (owner.ends_with("PassEncoder")) {
    const auto encoder = encoder_of_pass_.find(name);
    lists_[encoder != encoder_of_pass_.end() ? encoder->second : name].push_back(place);
    if (method == "end") encoder_of_pass_.erase(name);
  } else if (owner == "GPURenderBundleEncoder") {
    unsubmitted.push_back(place);
  } else {
    executed.push_back(place);
    for (const Json& buffer : method == "submit" ? items(item(at(command, "args"), 0)) : std::span<const Json>()) {
      if (const auto list = lists_.extract(json_text(at(buffer, "__id"))))
        executed.insert(executed.end(), list.mapped().begin(), list.mapped().end());
    }
  }
  return {};
}

void Document::take_error(const Json& error) {
  const uint64_t count = whole_in(at(error, "count"), 1);
  error_count += static_cast<int64_t>(std::min<uint64_t>(count, UINT32_MAX));
  const std::pair key(std::string(text_in(at(error, "message"))), real_in(at(error, "objectId")));
  if (!error_places_.contains(key) && errors.size() >= most_distinct_errors) return;
  const auto [place, added] = error_places_.try_emplace(key, errors.size());
  if (added) errors.push_back({{"message", key.first}, {"object", key.second}, {"count", 0}});
  errors[place->second]["count"] = whole_in(errors[place->second]["count"]) + count;
}

Result<void> Document::finish() {
  if (slots == 0 && objects.empty())
    return fail("{} has no commands and no objects, so it is no WebGPU capture; export one from WebGPU Inspector",
                shown_);
  TRY(scratch_.append(text_bytes(std::exchange(unwritten_, {}))));
  for (const auto& [name, list] : std::exchange(lists_, {}))
    unsubmitted.insert(unsubmitted.end(), list.begin(), list.end());
  // Past any id that the file may name without having a record of it.
  int64_t next = static_cast<int64_t>(
      round_up(objects.empty() ? 0 : std::max<int64_t>(std::to_underlying(objects.rbegin()->first), 0) + 1000, 1000));
  for (const auto& [given, place] : fractional_objects_) {
    const ObjectId id{++next};
    objects[id] = place;
    stand_ins_[given] = id;
    fractional_ids[id] = given;
  }
  for (const auto& [result, event] : std::exchange(results_, {})) created.emplace(id_for(result), event);
  for (Json& error : errors) error["object"] = id_for(error["object"]);
  // Its decoder skips the first pass's pair of timestamps, so the last pass is left with none.
  has_shifted_times &= !is_ours() && passes_timed_.size() > 1 && passes_timed_.front() && !passes_timed_.back();
  return {};
}

ObjectId Document::id_for(const Json& given) const {
  const double number = given.is_number() ? given.get<double>() : 0;
  if (const auto found = stand_ins_.find(number); found != stand_ins_.end()) return found->second;
  return std::abs(number) <= largest_id && number == std::trunc(number) ? ObjectId{static_cast<int64_t>(number)}
                                                                        : no_object;
}

void Document::convert(Json& value) const {
  if (const Json& id = at(value, "__id"); !id.is_null()) {
    value = id.is_string() ? Json{{"encoded", id}} : reference_to(id_for(id));
  } else if (value.contains("__payloadId") || value.contains("__typedArray") || value.contains("__truncated")) {
    const Json& payload = at(value, "__payloadId");
    const auto size = payload.is_number_integer() ? payload_sizes_.find(payload.get<int64_t>()) : payload_sizes_.end();
    Json data{{"blob", payload}, {"bytes", size != payload_sizes_.end() ? size->second : 0}};
    if (value.contains("__truncated")) data["cut_from"] = at(value["__truncated"], "byteLength");
    // WebGPU Inspector puts a payload's keys among those that say what it is.
    const char* place = value.contains("mipLevel") ? "mipLevel" : "entryIndex";
    value = value.contains(place) ? Json{{place, value[place]}, {"data", std::move(data)}} : std::move(data);
  } else if (value.is_structured()) {
    for (Json& inner : value) convert(inner);
  }
}

Result<Json> Document::value_at(Place place) {
  Bytes bytes(sizeof(uint64_t));
  TRY(scratch_.read_at(place, bytes));
  bytes.resize(load<uint64_t>(bytes.data()));
  TRY(scratch_.read_at(place + sizeof(uint64_t), bytes));
  Json value = TRY(parse_payload(bytes));
  for (Json& inner : value) convert(inner);
  return value;
}

Result<Object> Document::object(ObjectId id) {
  const auto place = objects.find(id);
  if (place == objects.end()) return Object{id};
  Json given = TRY(value_at(place->second));
  Object object{id, type_for(text_in(at(given, "type"), "Unknown")),
                std::string(text_in(at(given, "label"), text_in(at(at(given, "descriptor"), "label")))),
                created.contains(id), Json::object()};
  for (const char* key : {"descriptor", "texture", "canvas", "initial", "stored"}) {
    if (!at(given, key).is_null()) object.form[key] = std::move(given[key]);
  }
  if (object.type != "texture" || is_ours()) return object;
  // Unlike the descriptor, which the page may have changed since, these were read from the texture itself.
  if (given.contains("width") && object.descriptor().is_object()) {
    object.form["descriptor"]["size"] = {given["width"], at(given, "height"), at(given, "depthOrArrayLayers")};
    for (const char* key : {"mipLevelCount", "format", "dimension"}) {
      if (given.contains(key)) object.form["descriptor"][key] = given[key];
    }
  }
  if (std::to_underlying(id) < 0) object.form["canvas"] = true;
  if (given.contains("mipData")) object.form["stored"] = stored_mips(object, given["mipData"]);
  return object;
}

}  // namespace gpuwhy::import::wgpuc
