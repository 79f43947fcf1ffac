#include "validate/wording.h"

#include "base/text.h"

namespace gpuwhy::validate {
namespace {

using capture::EventId;

constexpr std::string_view digits = "0123456789";

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

template <class Number>
std::optional<Number> number_after(std::string_view text, std::string_view before) {
  const size_t at = text.find(before);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + before.size());
  return parse_number<Number>(text.substr(0, text.find_first_not_of(digits)));
}

std::optional<EventId> event_after(std::string_view text, std::string_view before) {
  return number_after<int64_t>(text, std::format("{}event ", before)).transform([](int64_t id) { return EventId{id}; });
}

// Takes from `text` all that follows `start`, and gives that.
std::string_view cut_from(std::string_view& text, std::string_view start) {
  const size_t at = text.find(start);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = text.substr(at + start.size());
  text = text.substr(0, at);
  return trimmed(rest);
}

// "VkBuffer 0x140000000014[#12]" becomes "buffer 12 (Small)". A handle with no such name is one of replay's own, and
// only its type is kept.
Result<std::string> with_ids(const capture::Capture& capture, std::string_view text) {
  std::string result;
  for (size_t at = text.find(" 0x"); at != std::string_view::npos; at = text.find(" 0x")) {
    size_t start = at;
    while (start > 0 && is_word_letter(text[start - 1])) --start;
    size_t end = at + 1;
    while (end < text.size() && is_word_letter(text[end])) ++end;
    const bool is_handle = text.substr(start).starts_with("Vk");
    const bool is_named = is_handle && text.substr(end).starts_with("[#");
    const auto id = is_named ? number_after<int64_t>(text.substr(end), "[#") : std::nullopt;
    if (const std::optional<capture::Object> object = id ? TRY(capture.object(capture::ObjectId{*id})) : std::nullopt) {
      result += std::format("{}{} {}", text.substr(0, start), object->type, *id);
      if (!object->name.empty()) result += std::format(" ({})", object->name);
      end = std::min(text.find(']', end), text.size() - 1) + 1;
    } else {
      result += text.substr(0, is_handle ? at : end);
    }
    text.remove_prefix(end);
  }
  return result += text;
}

// Those that say where in replay's own command buffer something happened would mislead.
std::string without_replay_places(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::string_view line = trimmed(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    const bool counts_commands = line.starts_with("Draw Index") || line.starts_with("Compute Dispatch Index") ||
                                 line.starts_with("Ray Trace Index");
    if (!line.empty() && !counts_commands && !line.starts_with("Command buffer (") &&
        !line.starts_with("Shader Module ("))
      lines.push_back(line);
  }
  return joined(lines, "\n");
}

// It is FILE:LINE, or FILE:LINE:COLUMN.
std::optional<uint32_t> shader_line_in(std::string_view text) {
  std::string_view place = cut_from(text, "Shader validation error occurred at ");
  place = place.substr(0, place.find('\n'));
  std::optional<uint32_t> line;
  for (int field = 0; field < 2 && place.contains(':'); ++field) {
    const auto number = parse_number<uint32_t>(trimmed(place.substr(place.rfind(':') + 1)));
    if (!number) break;
    line = number;
    place = place.substr(0, place.rfind(':'));
  }
  return line;
}

}  // namespace

bool is_hazard(std::string_view rule) {
  return rule.starts_with("SYNC-HAZARD");
}

bool is_about_layer(std::string_view rule) {
  return rule.ends_with("GPU-Assisted-Validation");
}

std::vector<capture::ObjectId> objects_named_in(std::string_view text) {
  std::vector<capture::ObjectId> ids;
  for (size_t at = text.find("[#"); at != std::string_view::npos; at = text.find("[#", at + 1)) {
    if (const auto id = number_after<int64_t>(text.substr(at), "[#")) ids.push_back(capture::ObjectId{*id});
  }
  return ids;
}

std::string label_for(EventId event) {
  return std::format("event {}", std::to_underlying(event));
}

std::optional<EventId> labelled_event(std::string_view text) {
  return event_after(text, "[ Debug region: ");
}

bool is_last_of_rule(std::string_view text) {
  return text.contains("duplicate_message_limit");
}

std::string_view without_preface(std::string_view text) {
  if (is_last_of_rule(text)) text = cut_from(text, "reporting it).");
  if (text.starts_with("[ Debug region: ")) text = cut_from(text, " ] ");
  return text;
}

Result<Wording> wording_of(const capture::Capture& capture, const Message& message) {
  std::string_view text = without_preface(message.text);
  const std::string_view properties = cut_from(text, "[Extra properties]");
  std::string_view rule = cut_from(text, "The Vulkan spec states:");
  const std::string_view url = cut_from(rule, " (https://");
  const std::string_view insight = cut_from(text, "Vulkan insight:");

  Wording wording{
      .why = message.replayed ? without_replay_places(TRY(with_ids(capture, text))) : std::string(trimmed(text)),
      .line = shader_line_in(text)};
  if (!url.empty()) wording.url = std::format("https://{}", url.substr(0, url.find(')')));
  if (is_hazard(message.rule)) {
    if (message.replayed) wording.earlier_event = event_after(properties, "prior_debug_region = ");
    // The layer takes a shader to touch all that is bound for it.
    wording.is_certain =
        !text.contains("_SHADER_STORAGE_") && !text.contains("_SHADER_SAMPLED_") && !text.contains("_UNIFORM_READ");
    wording.fix =
        "order the two with a barrier, a subpass dependency or a semaphore that names both stages and accesses";
  } else {
    wording.fix =
        rule.empty() ? "change the call as the message says" : std::format("keep to the specification: {}", rule);
  }
  if (!insight.empty()) wording.fix += std::format("\n{}", insight);
  return wording;
}

}  // namespace gpuwhy::validate
