#include "ops/webgpu/bytes.h"

#include "ops/elements.h"
#include "ops/webgpu/places.h"
#include "ops/webgpu/twin.h"

namespace gpuwhy::ops::web {
namespace {

constexpr uint64_t page_bytes = 256 << 10;
constexpr size_t most_blocks = 16;

struct Typed {
  const Event* event = nullptr;
  std::vector<std::pair<const wgsl::Binding*, ByteRange>> blocks;
};

// The draw or dispatch at the position if it binds the buffer, else the last before it that does, else the first after.
Result<Typed> nearest_binder(Recording& recording, ObjectId buffer, Position position) {
  Typed nearest;
  TRY(walk(recording, recording.last(), [&](const Step& step) -> Result<void> {
    Typed here{&step.event};
    for (const Access& access : step.accesses) {
      if (access.resource == buffer && access.binding != nullptr && here.blocks.size() < most_blocks)
        here.blocks.emplace_back(access.binding, access.bytes);
    }
    if (!here.blocks.empty() && (nearest.event == nullptr || step.position <= position)) nearest = std::move(here);
    return {};
  }));
  return nearest;
}

Result<void> add_blocks(Question& question, BufferReader& reader, ObjectId buffer, Position position, Json& answer) {
  const Typed typed = TRY(nearest_binder(question.recording, buffer, position));
  answer["typed_by"] = typed.event != nullptr
                           ? Json{{"event", typed.event->id}, {"name", typed.event->name}, {"path", typed.event->path}}
                           : Json();
  answer["blocks"] = Json::array();
  for (const auto& [binding, bytes] : typed.blocks) {
    wgsl::Values found = read_values(binding->name, *binding->type, reader.memory(buffer, bytes),
                                     question.args.integer("elements").value_or(default_buffer_elements),
                                     question.args.integer("first_element").value_or(0));
    Json& block = answer["blocks"].emplace_back(Json{{"name", binding->name},
                                                     {"kind", name_of(binding->kind)},
                                                     {"set", binding->group},
                                                     {"binding", binding->number},
                                                     {"index", 0},
                                                     {"offset", bytes.begin},
                                                     {"size", bytes.size()},
                                                     {"values", std::move(found.values)},
                                                     {"array", found.array}});
    found.shortened.erase(text_in(at(found.array, "name")));
    if (!found.shortened.empty()) block["shortened"] = std::move(found.shortened);
  }
  return {};
}

}  // namespace

Result<Bytes> BufferReader::replayed(ObjectId buffer, ByteRange range) {
  if (question_.args.has("no_replay")) return fail("the GPU computes it, and --no-replay was given");
  if (!gaps_) gaps_.emplace(TRY(question_.gaps_after(after_)));
  TRY(question_.accept(gaps_->of_buffer(buffer, range)));
  const Twin& twin = *TRY(question_.twin());
  const Json arguments{{"resource", TRY(twin.object_for(buffer))},
                       {"event", twin.event_after(after_)},
                       {"as", "u32"},
                       {"offset", range.begin / 4},
                       {"count", divide_up(range.size(), 4)}};
  const auto words = TRY(twin.ask("buffer", arguments, question_)).data["values"].get<std::vector<uint32_t>>();
  Bytes bytes(range.size());
  std::memcpy(bytes.data(), words.data(), std::min(bytes.size(), 4 * words.size()));
  has_replayed_ = true;
  return bytes;
}

Result<BufferReader::Page> BufferReader::load_page(ObjectId buffer, ByteRange range) {
  Contents& contents = *TRY(question_.contents());
  Sources sources = contents.sources(buffer, range, after_);
  if (sources.computed && !sources.unknown.empty() && !reasons_.contains(buffer)) {
    Result<Bytes> bytes = replayed(buffer, range);
    if (bytes) return Page{*std::move(bytes)};
    reasons_[buffer] = bytes.error().message;
  }
  if (mix_up_.empty()) mix_up_ = contents.mix_up(buffer);
  return Page{TRY(contents.read(sources, range)), std::move(sources.unknown)};
}

bool BufferReader::read(ObjectId buffer, uint64_t offset, std::span<uint8_t> into) {
  while (!into.empty()) {
    const ByteRange range = question_.recording.objects.bytes_of(buffer, offset / page_bytes * page_bytes, page_bytes);
    const ByteRange part = range.clipped({offset, offset + into.size()});
    if (part.empty() || !state_) return false;
    const auto [page, added] = pages_.try_emplace({buffer, range.begin});
    if (added) state_ = load_page(buffer, range).transform([&](Page loaded) { page->second = std::move(loaded); });
    if (!state_) return false;
    if (!page->second.unknown.empty() && !page->second.unknown.within(part).empty()) {
      if (!missing_.contains(buffer))
        missing_[buffer] = reasons_.contains(buffer) ? reasons_[buffer]
                                                     : std::format("the capture lacks them from byte {}", part.begin);
      return false;
    }
    std::memcpy(into.data(), &page->second.bytes[part.begin - range.begin], part.size());
    into = into.subspan(part.size());
    offset = part.end;
  }
  return true;
}

wgsl::Memory BufferReader::memory(ObjectId buffer, ByteRange bytes) {
  return {bytes.size(),
          [=, this](uint64_t offset, std::span<uint8_t> into) { return read(buffer, bytes.begin + offset, into); }};
}

Result<void> BufferReader::finish(Json& answer) {
  TRY(Result(state_));
  answer["missing"] = Json::array();
  for (const auto& [buffer, why] : missing_)
    answer["missing"].push_back(std::format("values of {}: {}", question_.recording.objects[buffer].label(), why));
  if (has_replayed_) TRY(question_.add_caveats(answer));
  if (!mix_up_.empty()) question_.add_caveat(answer, mix_up_);
  return {};
}

Result<OpenPass> pass_at(Recording& recording, Position position) {
  OpenPass found;
  TRY(walk(recording, position, [&](const Step& step) -> Result<void> {
    if (step.position == position) found = step.pass;
    return {};
  }));
  return found;
}

Result<Answer> buffer(Question& question) {
  Recording& recording = question.recording;
  const Args& args = question.args;
  const capture::Object row = TRY(web::find_object(recording.capture, args.text("resource").value_or(""), {"buffer"}));
  const Position position = TRY(find_position(recording, args));
  const BufferPage page = TRY(buffer_page_in(args, row));
  BufferReader reader(question, position);
  Json values = Json::array();
  bool knows_any = page.count == 0;
  for (uint64_t index = page.offset; index < page.offset + page.count; ++index) {
    std::array<uint8_t, sizeof(uint64_t)> bytes{};
    const bool known = reader.read(row.id, index * page.element.size, std::span(bytes).first(page.element.size));
    values.push_back(known ? page.element.read(bytes.data()) : Json());
    knows_any |= known;
  }
  Json answer{{"event", recording.at_position(position).id},
              {"resource", recording.objects[row.id].reference()},
              {"as", page.element.name},
              {"offset", page.offset},
              {"total", page.total},
              {"values", std::move(values)}};
  if (page.wants_blocks) TRY(add_blocks(question, reader, row.id, position, answer));
  TRY(reader.finish(answer));
  if (knows_any) return Answer{std::move(answer)};
  const std::string_view why = text_in(item(answer["missing"], 0));
  return fail("there are no {}{}", why,
              why.contains("; ")
                  ? ""
                  : "; choose a buffer that the frame uses, or capture the page with `gpuwhy capture --url`");
}

}  // namespace gpuwhy::ops::web
