#include "compare/causes.h"

#include <ranges>
#include <spirv/unified1/spirv.hpp11>

#include "base/text.h"
#include "compare/witness.h"
#include "webgpu/forms.h"

namespace gpuwhy::compare {
namespace {

using webgpu::item;
using webgpu::items;
using webgpu::text_in;
using webgpu::whole_in;

// As many as the largest uniform buffer has vectors.
constexpr int64_t compared_elements = 4096;
constexpr int64_t compared_slots = 64;
constexpr uint64_t compared_vertices = 8192;
constexpr size_t longest_quoted_line = 200;
// A line between two source files, after which lines count anew.
constexpr std::string_view next_file = "\n\x1c\n";

// The first object that is named under a key such as "srcImage" or "source".
Json source_in(const Json& value, bool is_source = false) {
  if (is_source && value.contains("object")) return value;
  if (value.is_object()) {
    for (const auto& [key, inner] : value.items()) {
      Json found = source_in(inner, is_source || key.starts_with("src") || key == "source");
      if (!found.is_null()) return found;
    }
  }
  return nullptr;
}

// By stage: its source, or else its disassembly.
std::map<std::string, std::pair<std::string, Json>> texts_of(const Json& answer) {
  std::map<std::string, std::pair<std::string, Json>> texts;
  for (const Json& shader : items(member(answer, "shaders"))) {
    auto& [text, object] = texts[std::string(text_in(shader["stage"]))];
    for (const Json& source : items(shader["sources"]))
      text += std::format("{}{}", text.empty() ? "" : next_file, text_in(source["text"]));
    if (text.empty()) text = text_in(shader["disassembly"]);
    object = shader["object"];
  }
  return texts;
}

// Its number, and its text on each side. A disassembly's comments only count ids.
std::optional<std::pair<size_t, Both<std::string>>> first_other_line(Both<std::string_view> texts) {
  for (size_t number = 1; !texts[0].empty() || !texts[1].empty(); ++number) {
    Both<std::string_view> lines;
    for (const size_t side : both_sides) {
      const size_t end = std::min(texts[side].find('\n'), texts[side].size());
      lines[side] = trimmed(texts[side].substr(0, end));
      texts[side].remove_prefix(std::min(end + 1, texts[side].size()));
    }
    if (lines[0] == next_file.substr(1, 1) && lines[1] == lines[0]) number = 0;
    if (lines[0] == lines[1] || lines[0].starts_with("; ")) continue;
    return std::pair(number, Both<std::string>{std::string(lines[0].substr(0, longest_quoted_line)),
                                               std::string(lines[1].substr(0, longest_quoted_line))});
  }
  return std::nullopt;
}

// They open a module, after its header of five words.
bool has_capability(ByteView code, std::initializer_list<spv::Capability> wanted) {
  constexpr uint32_t opening = 2 << spv::WordCountShift | std::to_underlying(spv::Op::OpCapability);
  for (size_t at = 20; at + 8 <= code.size() && load<uint32_t>(&code[at]) == opening; at += 8) {
    if (std::ranges::contains(wanted, load<spv::Capability>(&code[at + 4]))) return true;
  }
  return false;
}

class CauseFinder {
 public:
  CauseFinder(Sides sides, const CauseQuestion& question, bool has_addresses)
      : sides_(sides), question_(question), found_({question.same_run, has_addresses}) {}

  Result<Causes> run() {
    bool have_state = true;
    for (const size_t side : both_sides) {
      const capture::Capture& capture = sides_[side]->capture();
      const capture::Event event = TRY(capture.event(question_.events[side]));
      have_state = have_state && (event.kind == capture::Kind::draw || event.kind == capture::Kind::dispatch) &&
                   TRY(capture.objects(std::nullopt, std::nullopt, {.limit = 1})).total > 0;
      is_draw_ = is_draw_ && event.kind == capture::Kind::draw;
    }
    TRY(have_state ? add_work() : add_call());
    return Causes{std::move(found_.list), found_.total, std::move(missing_)};
  }

 private:
  Result<Both<Json>> ask_both(std::string_view verb, const Both<Json>& arguments) {
    Json a = TRY(sides_[0]->ask(verb, arguments[0]));
    Json b = TRY(sides_[1]->ask(verb, arguments[1]));
    return Both<Json>{std::move(a), std::move(b)};
  }

  Result<Both<Json>> ask_at_events(std::string_view verb, const Json& more = Json::object()) {
    Both<Json> arguments{more, more};
    for (const size_t side : both_sides) arguments[side][verb == "event" ? "id" : "event"] = question_.events[side];
    return ask_both(verb, arguments);
  }

  // One input that cannot be read leaves the others worth comparing.
  void allow(std::string_view what, const Result<void>& done) {
    if (!done) missing_.push_back(std::format("{}: {}", what, done.error().message));
  }

  Result<void> add_call() {
    const Both<Json> calls = TRY(ask_at_events("event"));
    const auto& [a, b] = calls;
    found_.add_parts({{"kind", "argument"}}, "call", a["name"], b["name"]);
    found_.add_parts({{"kind", "argument"}}, "", a["arguments"], b["arguments"]);
    found_.add_parts({{"kind", "counter"}}, "", member(a, "counters"), member(b, "counters"));
    if (a.contains("imported_from") || b.contains("imported_from"))
      missing_.emplace_back("state, shaders and resources, which an export does not hold");
    Both<Json> sources;
    for (const size_t side : both_sides)
      sources[side]["resource"] = member(source_in(calls[side]["arguments"]), "object");
    allow("the source", add_contents({{"kind", "source"}}, "source", sources));
    return {};
  }

  Result<void> add_work() {
    for (const size_t side : both_sides) {
      states_[side] = TRY(state_of(*sides_[side], question_.events[side], question_.replays));
      for (const Json& lack : items(member(states_[side], "missing"))) missing_.emplace_back(text_in(lack));
    }
    allow("the shaders", add_shaders());
    found_.add_state(states_[0], states_[1]);
    found_.add_parts({{"kind", "problem"}}, "problems", problems_of(0), problems_of(1));
    Differences::each_slot(states_[0], states_[1],
                           [&](const Json& about, const std::string& name, auto slots, bool is_read) {
                             if (!slots[1]->is_null()) allow(name, add_slot(about, name, slots, is_read));
                           });
    for (const Json& binding : items(states_[0]["descriptors"])) {
      if (binding["used"] != false && binding["total"] > compared_slots)
        missing_.push_back(std::format("all but {} slots of {}", compared_slots, json_text(binding["name"])));
    }
    if (!question_.replays) {
      missing_.emplace_back("the contents of buffers and textures, which need a replay");
      return {};
    }
    allow("the indirect arguments", add_indirect());
    if (!items(member(states_[0], "vertex_buffers")).empty() && is_draw_) allow("the vertices", add_vertices());
    if (found_.total == 0) allow("the vertex buffers", add_vertex_bytes());
    return {};
  }

  // Their words hold ids.
  [[nodiscard]] Json problems_of(size_t side) const {
    const bool as_many = member(states_[0], "problems").size() == member(states_[1], "problems").size();
    return as_many ? Json() : member(states_[side], "problems");
  }

  Result<std::map<std::string, Bytes>> code_of(size_t side) const {
    const capture::Capture& capture = sides_[side]->capture();
    std::map<std::string, Bytes> code;
    for (const capture::Shader& shader :
         TRY(capture.shaders(TRY(capture.event(question_.events[side])).program.value_or(0))))
      std::ranges::copy(TRY(capture.chunk(shader.code)), std::back_inserter(code[shader.stage]));
    return code;
  }

  void add_unseen_inputs(const std::map<std::string, Bytes>& code) {
    const auto any_has = [&](std::initializer_list<spv::Capability> wanted) {
      return std::ranges::any_of(code, [&](const auto& stage) { return has_capability(stage.second, wanted); });
    };
    if (any_has({spv::Capability::PhysicalStorageBufferAddresses}))
      missing_.emplace_back("what lies behind addresses, but for what one fragment, vertex or thread reads");
    if (any_has({spv::Capability::RayQueryKHR, spv::Capability::RayTracingKHR}))
      missing_.emplace_back("acceleration structures");
  }

  Result<void> add_shaders() {
    Both<std::map<std::string, Bytes>> code{TRY(code_of(0)), {}};
    code[1] = TRY(code_of(1));
    add_unseen_inputs(code[0]);
    // WGSL has only its text.
    const bool is_binary = !code[0].empty() && !code[1].empty();
    if (is_binary && code[0] == code[1]) return {};
    const Both<Json> answers = TRY(ask_at_events("shader"));
    Both<decltype(texts_of({}))> texts{texts_of(answers[0]), texts_of(answers[1])};
    for (const auto& [stage, text] : texts[1]) texts[0].try_emplace(stage);
    for (auto& [stage, a] : texts[0]) {
      auto& b = texts[1][stage];
      if (is_binary && code[0][stage] == code[1][stage]) continue;
      if (is_binary && (a.first == b.first || a.first.starts_with("; SPIR-V") != b.first.starts_with("; SPIR-V")) &&
          !a.first.empty() && !b.first.empty()) {
        const Both<Json> listed = TRY(ask_at_events("shader", {{"disassembly", true}, {"stage", stage}}));
        a = texts_of(listed[0])[stage];
        b = texts_of(listed[1])[stage];
      }
      const auto line = first_other_line({a.first, b.first});
      if (!line && is_binary)
        missing_.push_back(std::format("the {} shader, whose code differs but not its listing", stage));
      if (!line) continue;
      const Json about{{"kind", "shader"}, {"stage", stage}, {"line", line->first}, {"objects", {a.second, b.second}}};
      // One module may serve several stages.
      if (!found_.list.empty() && found_.list.back()["objects"] == about["objects"]) {
        found_.list.back().update({{"stage", nullptr}, {"name", "shader module"}});
        continue;
      }
      found_.add(about, stage + " shader", a.first.empty() ? Json() : Json(line->second[0]),
                 b.first.empty() ? Json() : Json(line->second[1]));
    }
    return {};
  }

  Result<void> add_description(const Json& about, const std::string& name, Both<const Json*> references,
                               std::initializer_list<const char*> only) {
    if (references[0]->is_null() || references[1]->is_null()) return {};
    const auto id_of = [&](size_t side) { return Json{{"id", json_text(member(*references[side], "id"))}}; };
    Both<Json> parts;
    for (size_t side = 0; const Json& object : TRY(ask_both("object", {id_of(0), id_of(1)}))) {
      const Json& all = member(object, "description");
      const Json& info = all.contains("pCreateInfo")  ? all["pCreateInfo"]
                         : all.contains("descriptor") ? all["descriptor"]
                                                      : all;
      Json& part = parts[side++] = only.size() == 0 && info.is_object() ? info : Json::object();
      part.erase("label");
      for (const char* key : only) part[key] = member(info, key);
    }
    found_.add_parts(about, name, parts[0], parts[1]);
    return {};
  }

  Result<void> add_slot(const Json& about, const std::string& name, Both<const Json*> slots, bool is_read) {
    const auto of = [&](const char* key) {
      return Both<const Json*>{&member(*slots[0], key), &member(*slots[1], key)};
    };
    Json sampler = about;
    sampler["kind"] = "sampler";
    TRY(add_description(sampler, name, of("sampler"), {}));
    TRY(add_description(about, name, of("view"), {"viewType", "components", "dimension"}));

    const auto is_its = [&](const Json& one) { return member(one, "block") == name; };
    const bool decoded = member(*slots[0], "values").is_object() && !slots[0]->contains("shortened");
    if (!is_read || decoded || std::ranges::any_of(found_.list, is_its)) return {};
    Both<Json> parts;
    for (const size_t side : both_sides) {
      parts[side] = {{"resource", member(*of("resource")[side], "id")}, {"view", member(*of("view")[side], "id")}};
      if (slots[side]->contains("size"))
        parts[side].update({{"offset", *of("offset")[side]}, {"size", *of("size")[side]}});
    }
    return add_contents(about, name, parts);
  }

  Result<void> add_indirect() {
    Both<Json> parts;
    for (const size_t side : both_sides) {
      const Json& given = states_[side]["arguments"];
      const std::string_view name = text_in(states_[side]["name"]);
      const uint64_t one = name.contains("Indexed") ? 20 : is_draw_ && !name.contains("Mesh") ? 16 : 12;
      const uint64_t count = whole_in(member(given, "drawCount"), whole_in(member(given, "maxDrawCount"), 1));
      const bool is_web = given.contains("indirectBuffer");
      parts[side] = {{"resource", member(member(given, is_web ? "indirectBuffer" : "buffer"), "object")},
                     {"offset", whole_in(member(given, is_web ? "indirectOffset" : "offset"))},
                     {"size", (std::max<uint64_t>(count, 1) - 1) * whole_in(member(given, "stride")) + one}};
    }
    TRY(add_contents({{"kind", "argument"}}, "indirect arguments", parts));
    for (const size_t side : both_sides) {
      const Json& given = states_[side]["arguments"];
      parts[side] = {{"resource", member(member(given, "countBuffer"), "object")},
                     {"offset", whole_in(member(given, "countBufferOffset"))},
                     {"size", 4}};
    }
    return add_contents({{"kind", "argument"}}, "indirect count", parts);
  }

  // Those around the primitive that is seen to differ.
  Json vertices_to_compare() {
    Json choice{{"limit", compared_vertices}};
    const Json& given = states_[0]["arguments"];
    const uint64_t count = whole_in(member(given, "indexCount"), whole_in(member(given, "vertexCount"), UINT32_MAX));
    if (question_.pixel.is_null() || (count <= compared_vertices && whole_in(member(given, "instanceCount")) == 1))
      return choice;
    for (const size_t side : both_sides) {
      const Result<Json> history =
          sides_[side]->ask("history", {{"at", pixel_text(question_.pixel)}, {"event", question_.events[side]}});
      if (!history) continue;
      for (const Json& row : std::views::reverse(items((*history)["fragments"]))) {
        if (row["event"] != question_.events[side] || row["wrote"] != true) continue;
        const uint64_t middle = std::max(3 * whole_in(member(row, "primitive")), compared_vertices / 2);
        choice.update({{"instance", whole_in(member(row, "instance"))},
                       {"draw", whole_in(member(row, "subdraw"))},
                       {"offset", middle - compared_vertices / 2}});
        return choice;
      }
    }
    return choice;
  }

  Result<void> add_vertices() {
    const Both<Json> answers = TRY(ask_at_events("vertices", vertices_to_compare()));
    const auto& [a, b] = answers;
    for (const Json& attribute : items(a["attributes"])) {
      if (attribute["type"].is_null()) continue;
      const std::string_view name = text_in(attribute["name"]);
      const auto value = [&](const Json& vertex) -> const Json& { return member(vertex["values"], name); };
      const auto [own, other] = std::ranges::mismatch(items(a["vertices"]), items(b["vertices"]), {}, value, value);
      if (own == items(a["vertices"]).end() || other == items(b["vertices"]).end()) continue;
      found_.add({{"kind", "vertices"}, {"vertex", (*own)["vertex"]}, {"instance", a["instance"]}}, name, value(*own),
                 value(*other));
    }
    if (a["total"] > compared_vertices || member(a["arguments"], "instances") > 1 || a["draws"] > 1)
      missing_.push_back(std::format("the vertices, but for up to {} of one instance", compared_vertices));
    return {};
  }

  // A buffer may hold far more than the draw uses, so this is the last resort.
  Result<void> add_vertex_bytes() {
    const auto add = [&](const std::string& name, const Json& a, const Json& b) {
      const auto part = [](const Json& bound) {
        return Json{{"resource", member(member(bound, "resource"), "id")},
                    {"offset", member(bound, "offset")},
                    {"size", member(bound, "size")}};
      };
      return add_contents({{"kind", "vertices"}}, name, {part(a), part(b)});
    };
    for (size_t index = 0; const Json& bound : items(member(states_[0], "vertex_buffers"))) {
      TRY(add("vertex buffer " + json_text(bound["binding"]), bound, item(states_[1]["vertex_buffers"], index++)));
    }
    return add("index buffer", member(states_[0], "index_buffer"), member(states_[1], "index_buffer"));
  }

  // Each part has a `resource`, and a `view` or an `offset` and a `size`.
  Result<void> add_contents(const Json& about, const std::string& name, Both<Json> parts) {
    if (!question_.replays || parts[0]["resource"].is_null() || parts[1]["resource"].is_null()) return {};
    Both<EventId> before{};
    Both<std::vector<Output>> held;
    for (const size_t side : both_sides) {
      Side& one = *sides_[side];
      Json& job = parts[side];
      TRY(one.replayed());
      const std::optional<EventId> event = one.replayed_event(question_.events[side]);
      const std::optional<ObjectId> resource = one.replayed_object(job["resource"].get<ObjectId>());
      if (!event || !resource) return fail("the replay does not have it");
      before[side] = EventId{std::to_underlying(*event) - 1};
      const auto view = job["view"].is_null() ? std::nullopt : one.replayed_object(job["view"].get<ObjectId>());
      job.update(
          {{"job", "inputs"}, {"at", before[side]}, {"resource", *resource}, {"view", view.value_or(ObjectId{0})}});
      held[side] = TRY(one.run_job(job)).get<std::vector<Output>>();
    }
    for (const auto& [a, b] : std::views::zip(held[0], held[1])) {
      if (!a.region.has_shape_of(b.region)) {
        found_.add(about, name + " size", shape_of(a.region), shape_of(b.region));
        return {};
      }
      if (a.undefined != b.undefined) {
        found_.add(about, name, a.undefined ? "undefined" : "defined", b.undefined ? "undefined" : "defined");
        return {};
      }
      if (a.hash == b.hash) continue;
      const Snapshot first = TRY(sides_[0]->read(before[0], {{a.region}}));
      const Snapshot second = TRY(sides_[1]->read(before[1], {{b.region}}));
      const Mask mask = differing(a.region, first[0], second[0]);
      if (!any(mask)) continue;
      Json where = about;
      where.update(TRY(witness_of(sides_, {a.region, b.region}, {first[0], second[0]}, mask)));
      found_.add(where, name, where["a"], where["b"]);
      return {};
    }
    if (held[0].size() != held[1].size()) found_.add(about, name + " mips and layers", held[0].size(), held[1].size());
    return {};
  }

  Sides sides_;
  const CauseQuestion& question_;
  Differences found_;
  Both<Json> states_;
  bool is_draw_ = true;
  std::vector<std::string> missing_;
};

}  // namespace

Result<Json> state_of(Side& side, EventId event, bool replays) {
  Json arguments{{"event", event}, {"elements", compared_elements}, {"slots", compared_slots}};
  if (!replays) arguments["no_replay"] = true;
  return side.ask("state", std::move(arguments));
}

Result<Causes> find_causes(Sides sides, const CauseQuestion& question) {
  const bool has_addresses = member(TRY(sides[0]->capture().meta("summary")), "device_addresses") != false;
  return CauseFinder(sides, question, has_addresses).run();
}

}  // namespace gpuwhy::compare
