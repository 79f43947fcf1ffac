// What a draw's vertex shader is given.

#include <set>

#include "ops/locate.h"
#include "ops/webgpu/bytes.h"
#include "ops/webgpu/places.h"

namespace gpuwhy::ops::web {
namespace {

constexpr uint64_t most_listed_vertices = 1 << 20;

struct Counts {
  uint64_t count = 0;
  uint64_t instances = 0;
  uint64_t first = 0;
  int64_t base_vertex = 0;
  uint64_t first_instance = 0;
};

struct Attribute {
  std::string key;
  BoundBuffer buffer;
  uint64_t offset;
  uint64_t stride;
  bool per_instance;
  std::optional<VertexFormat> format;
  bool is_integer;
};

// WebGPU Inspector's users name the command that sets a buffer, which stands for the next draw.
Result<const Event*> find_draw(const Recording& recording, const Args& args) {
  const Event* named = args.has("event") ? recording.find(EventId{*args.integer("event")}) : nullptr;
  if (named == nullptr || named->kind != capture::Kind::state || !named->batch)
    return find_work(recording, args, capture::Kind::draw);
  for (Position position = *named->batch; position <= recording.last() && recording.at_position(position).name != "end";
       ++position) {
    if (is_work(recording.at_position(position))) return &recording.at_position(position);
  }
  return find_work(recording, args);
}

std::optional<Counts> counts_of(const Event& draw, const Json& given, BufferReader& reader) {
  const bool indexed = draw.name.contains("Indexed");
  if (!draw.name.ends_with("Indirect")) {
    return Counts{whole_in(at(given, indexed ? "indexCount" : "vertexCount")), whole_in(at(given, "instanceCount"), 1),
                  whole_in(at(given, indexed ? "firstIndex" : "firstVertex")),
                  static_cast<int32_t>(real_in(at(given, "baseVertex"))), whole_in(at(given, "firstInstance"))};
  }
  std::array<uint8_t, 20> bytes{};
  if (!reader.read(id_in(at(given, "indirectBuffer")), whole_in(at(given, "indirectOffset")),
                   std::span(bytes).first(indexed ? 20 : 16)))
    return std::nullopt;
  const auto words = load<std::array<uint32_t, 5>>(bytes.data());
  return Counts{words[0], words[1], words[2], indexed ? static_cast<int32_t>(words[3]) : 0, words[indexed ? 4 : 3]};
}

std::vector<Attribute> attributes_of(Objects& objects, const Bindings& bound, Json& described) {
  std::vector<Attribute> all;
  const Program& program = objects.program(bound.pipeline);
  for (uint32_t slot = 0; const Json& layout : program.stages.empty()
                                                   ? std::span<const Json>()
                                                   : items(at(*program.stages[0].state, "buffers"))) {
    const auto found = bound.vertices.find(slot++);
    for (const Json& one : items(at(layout, "attributes"))) {
      const uint64_t location = whole_in(at(one, "shaderLocation"));
      const wgsl::Member* input = program.stages[0].input_at(location);
      const bool is_named = input != nullptr && !std::ranges::contains(all, input->name, &Attribute::key);
      const std::string_view format = text_in(at(one, "format"));
      const Attribute& made =
          all.emplace_back(is_named ? input->name : std::format("location{}", location),
                           found != bound.vertices.end() ? found->second : BoundBuffer{}, whole_in(at(one, "offset")),
                           whole_in(at(layout, "arrayStride")), at(layout, "stepMode") == "instance",
                           VertexFormat::named(format), format.contains("int"));
      described.push_back({{"location", location},
                           {"name", made.key},
                           {"type", input != nullptr ? Json(input->type->text) : Json()},
                           {"format", format},
                           {"binding", slot - 1},
                           {"resource", objects[made.buffer.id].reference()},
                           {"offset", made.buffer.bytes.begin + made.offset},
                           {"stride", made.stride},
                           {"rate", made.per_instance ? "instance" : "vertex"},
                           {"divisor", 1}});
    }
  }
  return all;
}

class VertexLister {
 public:
  VertexLister(BufferReader& reader, Json& problems) : reader_(reader), problems_(problems) {}

  Json vertex(uint64_t number, const Counts& counts, const BoundBuffer* indices, bool restarts,
              std::span<const Attribute> attributes, uint64_t instance) {
    number_ = number;
    Json one{{"vertex", number},
             {"index", nullptr},
             {"vertex_index", nullptr},
             {"restart", false},
             {"values", Json::object()}};
    uint64_t index = counts.first + number;
    if (indices != nullptr) {
      const uint64_t size = indices->index_format == "uint16" ? 2 : 4;
      const std::optional<Bytes> bytes = read(*indices, index * size, size, "the index");
      if (!bytes) return one;
      one["index"] = index = size == 2 ? load<uint16_t>(bytes->data()) : load<uint32_t>(bytes->data());
      if ((one["restart"] = restarts && index == (uint64_t{1} << 8 * size) - 1) == true) return one;
    }
    index = static_cast<uint32_t>(index + counts.base_vertex);
    one["vertex_index"] = index;
    for (const Attribute& attribute : attributes) {
      const uint64_t element = attribute.per_instance ? counts.first_instance + instance : index;
      Json& value = one["values"][attribute.key];
      const auto bytes = attribute.format ? read(attribute.buffer, element * attribute.stride + attribute.offset,
                                                 attribute.format->bytes, attribute.key)
                                          : std::nullopt;
      for (const double channel : bytes ? attribute.format->decode(*bytes) : std::vector<double>()) {
        value.push_back(attribute.is_integer ? Json(static_cast<int64_t>(channel)) : json_number(channel));
        if (!std::isfinite(channel)) problem(attribute.key + " is not finite");
      }
    }
    return one;
  }

 private:
  void problem(const std::string& what) {
    if (said_.insert(what).second) problems_.push_back(std::format("{}, first at vertex {}", what, number_));
  }

  std::optional<Bytes> read(const BoundBuffer& buffer, uint64_t offset, uint64_t size, const std::string& what) {
    Bytes bytes(size);
    if (offset + size > buffer.bytes.size())
      problem(what + " lies beyond its buffer");
    else if (reader_.read(buffer.id, buffer.bytes.begin + offset, bytes))
      return bytes;
    return std::nullopt;
  }

  BufferReader& reader_;
  Json& problems_;
  std::set<std::string> said_;
  uint64_t number_ = 0;
};

}  // namespace

Result<Answer> vertices(Question& question) {
  Recording& recording = question.recording;
  const Args& args = question.args;
  const Event& draw = *TRY(find_draw(recording, args));
  if (draw.kind != capture::Kind::draw)
    return fail("command {} is a dispatch, which has no vertices; choose another from `gpuwhy events FILE --kind draw`",
                std::to_underlying(draw.id));
  const OpenPass pass = TRY(pass_at(recording, *draw.batch));
  BufferReader reader(question, *draw.batch - 1);
  const bool indexed = draw.name.contains("Indexed");
  const std::optional<Counts> counts = counts_of(draw, TRY(recording.arguments_of(draw.id)), reader);
  const uint64_t instance = args.integer("instance").value_or(0);
  const uint64_t total = counts && counts->instances > 0 ? counts->count : 0;
  if (args.integer("draw") > 0) return fail("a WebGPU command makes one draw; leave out --draw");
  if (instance > 0 && (!counts || instance >= counts->instances))
    return fail("command {} has no instance {}; see how many it has with `gpuwhy event`", std::to_underlying(draw.id),
                instance);
  const capture::Page page = page_in(args);
  const uint64_t first = std::min<uint64_t>(page.offset, total);
  const uint64_t count = std::min<uint64_t>(page.limit.value_or(INT64_MAX), total - first);
  if (count > most_listed_vertices)
    return fail("{} vertices are more than the {} of one answer; read them in parts with --limit and --offset", count,
                most_listed_vertices);

  Json described = Json::array();
  const std::vector<Attribute> attributes = attributes_of(recording.objects, pass.bound, described);
  Json problems = Json::array();
  if (counts && total == 0) problems.push_back("it draws nothing, as a count of instances or vertices is 0");
  const BoundBuffer indices = pass.bound.indices.value_or(BoundBuffer{});
  const bool restarts =
      text_in(at(at(recording.objects[pass.bound.pipeline].descriptor(), "primitive"), "topology")).ends_with("strip");
  VertexLister lister(reader, problems);
  Json list = Json::array();
  for (uint64_t number = first; number < first + count; ++number)
    list.push_back(lister.vertex(number, *counts, indexed ? &indices : nullptr, restarts, attributes, instance));
  Json answer{{"event", draw.id},
              {"name", draw.name},
              {"path", draw.path},
              {"indexed", indexed},
              {"draws", 1},
              {"draw", 0},
              {"arguments", !counts ? Json()
                                    : Json{{"count", counts->count},
                                           {"instances", counts->instances},
                                           {"first", counts->first},
                                           {"vertex_offset", indexed ? Json(counts->base_vertex) : Json()},
                                           {"first_instance", counts->first_instance}}},
              {"instance", instance},
              {"attributes", std::move(described)},
              {"problems", std::move(problems)},
              {"total", total},
              {"vertices", std::move(list)}};
  TRY(reader.finish(answer));
  return Answer{std::move(answer)};
}

}  // namespace gpuwhy::ops::web
