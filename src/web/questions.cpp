#include "web/questions.h"

#include "base/hash.h"
#include "base/text.h"
#include "capture/outline.h"
#include "import/exports/cache.h"
#include "ops/device_job.h"
#include "ops/recordings/recordings.h"
#include "ops/table.h"
#include "web/event_index.h"

namespace gpuwhy::web {
namespace {

// Named one by one, so that a new operation is offered only once somebody has seen that it is harmless.
constexpr auto offered_verbs = std::to_array<std::string_view>(
    {"info",     "events",      "event",      "passes",  "frames",      "objects", "object",   "shader",  "replay",
     "image",    "pixel",       "history",    "explain", "nan",         "debug",   "buffer",   "state",   "usage",
     "sql",      "vertices",    "mesh",       "printf",  "graph",       "lint",    "validate", "profile", "counters",
     "overdraw", "bottlenecks", "flamegraph", "crash",   "shader-cost", "diff"});
constexpr auto edit_languages = std::to_array<std::string_view>({"glsl", "hlsl", "wgsl", "spvasm"});
constexpr size_t slowest_events_kept = 200;

bool takes(const ops::Operation& operation, std::string_view name) {
  return std::ranges::contains(operation.params, name, &ops::Param::name);
}

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// The compiler would read any file that an #include names, and quote it in its errors. Comments and joined lines can
// stand anywhere in the directive, so it is not looked for: the word gets a capital wherever it stands alone.
std::string without_includes(std::string text) {
  for (size_t start = 0; (start = text.find('i', start)) != std::string::npos; ++start) {
    if (start > 0 && is_word_letter(text[start - 1])) continue;
    size_t at = start;
    for (const char letter : std::string_view("nclude")) {
      at = text.find_first_not_of("\\\r\n", at + 1);
      if (at == std::string::npos || text[at] != letter) break;
      if (letter == 'e' && !is_word_letter(text[at + 1])) text[start] = 'I';
    }
  }
  return text;
}

// Gives SHADER=SOURCE. Equal texts get one path, by which they share a worker.
Result<std::string> stored_edit(const Subject& subject, const Json& edit) {
  const auto text_of = [&](const char* key) {
    return edit.is_object() && edit.contains(key) && edit[key].is_string() ? edit[key].get<std::string>() : "";
  };
  const std::string shader = text_of("shader");
  const std::string language = text_of("language");
  const auto is_plain = [](char letter) { return is_word_letter(letter) || letter == ':'; };
  if (shader.empty() || !std::ranges::all_of(shader, is_plain) || !std::ranges::contains(edit_languages, language))
    return fail("an edit is incomplete; give `shader` as ID or ID:STAGE, `text`, and a `language` of {}",
                joined(edit_languages, ", "));
  const bool has_preprocessor = language == "glsl" || language == "hlsl";
  const std::string text = has_preprocessor ? without_includes(text_of("text")) : text_of("text");
  const Path path = subject.folder / std::format("edit-{:016x}.{}", hash64(text_bytes(text)), language);
  if (std::error_code ignored; !exists(path, ignored)) TRY(write_file(path, text_bytes(text)));
  return std::format("{}={}", shader, path.string());
}

// Shows the file of an edit as "edited.glsl".
std::string without_edit_paths(const Subject& subject, std::string text) {
  const std::string start = (subject.folder / "edit-").string();
  if (!text.contains(start)) return text;
  constexpr size_t hash_digits = 16;
  std::string shown;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(start, done)) != std::string::npos;) {
    shown.append(text, done, at - done).append("edited");
    done = std::min(at + start.size() + hash_digits, text.size());
  }
  return shown.append(text, done);
}

Result<Json> complete_arguments(const Subject& subject, size_t file, const ops::Operation& operation, Json arguments) {
  for (const ops::Param& param : operation.params) {
    const bool names_file =
        param.type == ops::Type::path || param.type == ops::Type::command || param.name == "replace";
    if (names_file && arguments.contains(param.name))
      return fail("the page may not give `{}`; the viewer reads only the files that `gpuwhy view` names", param.name);
    const bool sets_device =
        param.name != "partial" && std::ranges::contains(ops::device_params(), param.name, &ops::Param::name);
    if (sets_device && arguments.contains(param.name))
      return fail("the page may not give `{}`; give {} to `gpuwhy view`", param.name, param.spelling());
  }
  const Json edits = arguments.value("edits", Json::array());
  arguments.erase("edits");
  if (takes(operation, "replace")) {
    for (const Json& edit : edits) arguments["replace"].push_back(TRY(stored_edit(subject, edit)));
  }
  if (!takes(operation, "partial")) arguments.erase("partial");
  for (const auto& [name, value] : subject.device_arguments.items()) {
    if (takes(operation, name)) arguments[name] = value;
  }
  arguments["file"] = subject.files.at(file).string();
  if (takes(operation, "other") && subject.files.size() > 1) arguments["other"] = subject.files[1 - file].string();
  return arguments;
}

Result<Reply> run_operation(const ops::Operation& operation, Json arguments, const Path& scratch,
                            const ops::Front& front) {
  const Json type = arguments.value("picture", Json());
  arguments.erase("picture");
  if (type.is_null()) return Reply{json_text(TRY(ops::run(operation, arguments, front)).data)};
  const auto output = std::ranges::find(operation.params, "output", &ops::Param::name);
  if ((type != "png" && type != "exr") || output == operation.params.end() || !output->help.contains(".png"))
    return fail("`{}` gives no such picture; leave out `picture`", operation.name);
  const Path path = scratch / ("picture." + type.get<std::string>());
  arguments["output"] = path.string();
  Json answer = TRY(ops::run(operation, arguments, front)).data;
  answer.erase("file");
  std::error_code ignored;
  return Reply{json_text(answer), exists(path, ignored) ? TRY(read_file(path)) : ""};
}

template <class T>
std::string packed(const std::vector<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

Result<capture::Capture> open_any(const Path& file, const ops::Front& front) {
  if (const auto recording = TRY(ops::recognise_recording(file.string())))
    return capture::Capture::open(TRY(ops::open_recording(*recording, {}, front)));
  const std::optional<import::ExportSource> source = TRY(import::recognise_export(file));
  return source ? import::open_export(*source) : capture::Capture::open(file);
}

Result<Reply> read_outline(const Path& file, const ops::Front& front) {
  const capture::Capture capture = TRY(open_any(file, front));
  capture::Outline outline = TRY(capture::outline_of(capture));
  // The call that begins a pass says less than the pass's name, unless the marker around it has said that.
  for (const capture::Pass& pass : TRY(capture.passes({})).items) {
    const auto begin = std::ranges::lower_bound(outline.entries, pass.first_event, {}, &capture::Outline::Entry::id);
    if (begin == outline.entries.end() || begin->kind != capture::Kind::pass) continue;
    const auto parent = std::ranges::lower_bound(outline.entries, begin->parent, {}, &capture::Outline::Entry::id);
    if (parent < begin && parent->id == begin->parent && outline.names[parent->name] == pass.name) continue;
    outline.names.push_back(pass.name);
    begin->name = outline.names.size() - 1;
  }
  return Reply{json_text(outline.names), packed(outline.entries)};
}

// The tree goes as bytes, since a large frame's is too much JSON for a page.
Result<Reply> measure_times(Json arguments, const ops::Front& front) {
  arguments["tree"] = true;
  Json answer = TRY(ops::run(*ops::find_operation("profile"), arguments, front)).data;
  // A page's passes are timed in the browser only on request.
  if (answer["frame_ms"].is_null() && answer.contains("frame_stats") && !arguments.contains("source")) {
    arguments["source"] = "replay";
    answer = TRY(ops::run(*ops::find_operation("profile"), arguments, front)).data;
  }
  std::vector<EventTime> times;
  for (const Json& item : answer["tree"]) {
    if (item["gpu_ms"].is_number()) times.push_back({item["id"].get<capture::EventId>(), item["gpu_ms"].get<double>()});
  }
  answer.erase("tree");
  for (const char* key : {"events", "waits", "copies", "others"}) {
    if (Json& list = answer[key]; list.size() > slowest_events_kept)
      list.erase(list.begin() + slowest_events_kept, list.end());
  }
  return Reply{json_text(answer), packed(times)};
}

Result<Reply> answer_plainly(const Subject& subject, const Json& job, const Path& scratch, const ops::Front& front) {
  const std::string verb = job.at("verb");
  const size_t file = job.at("file");
  if (verb == outline_job) return read_outline(subject.files.at(file), front);
  const ops::Operation& operation = *offered_operation(verb == times_job ? "profile" : verb);
  Json arguments = TRY(complete_arguments(subject, file, operation, job.at("arguments")));
  if (verb == times_job) return measure_times(std::move(arguments), front);
  return run_operation(operation, std::move(arguments), scratch, front);
}

}  // namespace

const ops::Operation* offered_operation(std::string_view name) {
  return std::ranges::contains(offered_verbs, name) ? ops::find_operation(name) : nullptr;
}

Result<Reply> answer_question(const Subject& subject, const Json& job, const Path& scratch,
                              const std::function<void(std::string_view)>& progress) {
  Result<Reply> reply = answer_plainly(subject, job, scratch, {.progress = progress, .owns_stdout = true});
  std::string& text = reply ? reply->json : reply.error().message;
  text = without_edit_paths(subject, std::move(text));
  if (!reply && job.at("arguments").contains("edits") && text.contains("invalid directive") && text.contains("Include"))
    return fail("an edit cannot #include a file; paste its text in, or use `gpuwhy replace`");
  return reply;
}

}  // namespace gpuwhy::web
