// Puts the twin's answers into WebGPU's terms.

#include "base/text.h"
#include "ops/webgpu/twin.h"

namespace gpuwhy::ops::web {
namespace {

// These hold the user's own names, which may be those of any key.
constexpr auto keys_of_values =
    std::to_array<std::string_view>({"values", "variables", "outputs", "value", "operands", "counters", "sources"});
constexpr auto keys_of_events =
    std::to_array<std::string_view>({"event", "first_event", "last_event", "last_draw", "until"});
constexpr auto keys_of_sentences = std::to_array<std::string_view>(
    {"why", "fix", "notes", "missing", "problem", "problems", "comparison", "text", "folded"});
constexpr auto words_for_objects = std::to_array<std::string_view>(
    {"image", "image_view", "buffer", "object", "pipeline", "sampler", "shader", "shader_module"});
constexpr auto phrases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"DONT_CARE where", "storeOp \"discard\" where"},
    {"--type image", "--type texture"},
    {"an image with", "a texture with"},
});

class Translator {
 public:
  Translator(const Twin& twin, Recording& recording) : twin_(twin), recording_(recording) {}

  Result<void> load() {
    for (const capture::Pass& pass : TRY(recording_.capture.passes({})).items) passes_[pass.first_event] = pass;
    return {};
  }

  void translate(Json& value, std::string_view key) {
    if (std::ranges::contains(keys_of_values, key)) {
      // wgpu counts each loop's turns, so that none is endless.
      if (value.is_object()) value.erase("loop_bound");
    } else if (value.is_string() && std::ranges::contains(keys_of_sentences, key)) {
      value = translate_text(twin_, recording_, text_in(value));
    } else if (value.is_number_integer() && std::ranges::contains(keys_of_events, key)) {
      value = twin_.command_of(value.get<EventId>()).id;
    } else if (value.is_number_integer() && key == "shader") {
      const std::optional<ObjectId> own = twin_.object_of(value.get<ObjectId>());
      value = own ? Json(*own) : Json();
    } else if (value.is_array()) {
      for (Json& inner : value) translate(inner, key);
    } else if (value.size() == 3 && value.contains("id") && value.contains("type") && value.contains("name")) {
      value = reference(value);
    } else if (value.is_object()) {
      members(value);
    }
  }

 private:
  Json reference(const Json& given) {
    const std::optional<ObjectId> own = twin_.object_of(given["id"].get<ObjectId>());
    if (own && *own != no_object) return recording_.objects[*own].reference();
    return {{"id", nullptr},
            {"type", own ? "data" : given["type"]},
            {"name", own ? "what the page uploads" : "wgpu's own"}};
  }

  const capture::Pass* pass_around(const Event* command) const {
    for (; command != nullptr && !passes_.contains(command->id);)
      command = command->parent ? recording_.find(*command->parent) : nullptr;
    return command != nullptr ? &passes_.at(command->id) : nullptr;
  }

  void name_command(Json& value, const Event& command) const {
    const std::string_view name = text_in(at(value, "name"));
    if (name.starts_with("vk")) value["name"] = name.contains("Barrier") ? "barrier for " + command.name : command.name;
    if (value.contains("path")) value["path"] = command.path;
    if (value.contains("parent")) value["parent"] = command.parent ? Json(*command.parent) : Json();
  }

  void name_format(Json& value) {
    const Json& id = at(at(value, "resource"), "id");
    const Texture texture(recording_.objects[id.is_number() ? id.get<ObjectId>() : no_object]);
    const auto known = std::ranges::find(texture_formats(), text_in(value["format"]),
                                         [](const TextureFormat& one) { return image::format_name(one.vulkan); });
    // A depth format is whatever the device has for it.
    if (texture.format.starts_with("depth") || texture.format == "stencil8")
      value["format"] = texture.format;
    else if (known != texture_formats().end())
      value["format"] = known->name;
  }

  void members(Json& value) {
    const bool is_event = value.contains("id") && value.contains("kind") && value.contains("parent");
    if (is_event) value["id"] = twin_.command_of(value["id"].get<EventId>()).id;
    for (auto& [key, inner] : value.get_ref<Json::object_t&>()) translate(inner, key);
    if (const Json& id = at(value, is_event ? "id" : "event"); id.is_number())
      name_command(value, *recording_.find(id.get<EventId>()));
    if (at(value, "format").is_string()) name_format(value);
    if (at(value, "level") == "pipeline") value["name"] = translate_text(twin_, recording_, text_in(value["name"]));
    if (!value.contains("first_event") || !value.contains("id")) return;
    const capture::Pass* pass = pass_around(recording_.find(value["first_event"].get<EventId>()));
    if (pass == nullptr || (value["draws"] == 0 && pass->draws > 0))
      return value.update({{"id", nullptr}, {"name", "A clear by wgpu"}, {"path", ""}});
    value.update({{"id", pass->id}, {"name", pass->name}, {"path", pass->path}, {"first_event", pass->first_event}});
  }

  const Twin& twin_;
  Recording& recording_;
  std::unordered_map<EventId, capture::Pass> passes_;
};

std::optional<std::string> translate_mention(const Twin& twin, Recording& recording, std::string_view word,
                                             int64_t number, std::string_view rest) {
  if (word == "event" || word == "Event" || (word == "draw" && rest.starts_with(" does")))
    return std::format("{} {}", word, std::to_underlying(twin.command_of(EventId{number}).id));
  if (word == "set" && rest.starts_with(", binding")) return std::format("group {}", number);
  if (!std::ranges::contains(words_for_objects, word)) return std::nullopt;
  const std::optional<ObjectId> own = twin.object_of(ObjectId{number});
  if (!own || *own == no_object) return own ? "what the page uploads" : std::format("wgpu's own {}", word);
  return std::format("{} {}", replaced(recording.objects[*own].type, "_", " "), std::to_underlying(*own));
}

}  // namespace

std::string translate_text(const Twin& twin, Recording& recording, std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  std::string result;
  for (size_t start = 0; (start = text.find_first_of(digits)) != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_not_of(digits, start), text.size());
    size_t word = start >= 2 && text[start - 1] == ' ' ? start - 1 : 0;
    const size_t word_end = word;
    while (word > 0 && (std::isalpha(static_cast<unsigned char>(text[word - 1])) != 0 || text[word - 1] == '_')) --word;
    const auto number = parse_number<int64_t>(text.substr(start, end - start));
    const auto mention =
        number ? translate_mention(twin, recording, text.substr(word, word_end - word), *number, text.substr(end))
               : std::nullopt;
    result.append(text.substr(0, mention ? word : end)).append(mention.value_or(""));
    text.remove_prefix(end);
  }
  result += text;
  for (const auto& [theirs, ours] : phrases) result = replaced(result, theirs, ours);
  return result;
}

Result<void> translate_answer(const Twin& twin, Recording& recording, Json& answer) {
  // `overdraw` names the pass of its map by its number.
  const auto mapped = std::ranges::find_if(items(at(answer, "passes")),
                                           [&](const Json& pass) { return at(pass, "id") == at(answer, "pass"); });
  const bool has_map = at(answer, "pass").is_number() && mapped != items(at(answer, "passes")).end();
  Translator translator(twin, recording);
  TRY(translator.load());
  translator.translate(answer, "");
  if (has_map) answer["pass"] = at(*mapped, "id");
  Json* origin = at(at(answer, "origin"), "event").is_number() ? &answer["origin"] : nullptr;
  if (origin == nullptr || (*origin)["kind"] != "initial") return {};
  const std::string& method = recording.find((*origin)["event"].get<EventId>())->name;
  if (method.starts_with("write") || method == "unmap" || method == "copyExternalImageToTexture")
    origin->update({{"kind", "host"}, {"why", std::format("the page writes it from the CPU, with {}", method)}});
  return {};
}

}  // namespace gpuwhy::ops::web
