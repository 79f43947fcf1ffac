#include "capture/exported.h"

namespace gpuwhy::capture {
namespace {

constexpr int deepest_export_json = 32;

Json parse_export_json(std::string_view text) {
  Json value =
      Json::parse(text, [](int depth, Json::parse_event_t, Json&) { return depth <= deepest_export_json; }, false);
  return value.is_discarded() ? Json() : std::move(value);
}

double read_double(WireReader& in) {
  const ByteView bytes = in.raw(sizeof(double));
  return bytes.empty() ? not_measured : load<double>(bytes.data());
}

}  // namespace

Result<void> Exported::read_part(std::string_view name, const std::function<void(WireReader&)>& read_item) const {
  return database_.run("SELECT data FROM export_parts WHERE name = ?", {name}, [&](const Row& row) -> Result<void> {
    WireReader in(row.bytes(0));
    while (!in.at_end()) read_item(in);
    if (!in.failed()) return {};
    return fail("{} is damaged (its {} cannot be read); delete it, and import again", path_.string(), name);
  });
}

Result<std::optional<Exported>> Exported::of(const Capture& capture) {
  const Json head = TRY(capture.meta("export"));
  if (!head.is_object()) return std::nullopt;
  Exported exported(TRY(Database::open_for_reading(capture.path())));
  exported.path_ = capture.path();
  exported.format_ = head.value("format", "");

  std::vector<EventFacts>& events = exported.events_;
  events.reserve(std::min<size_t>(head.value("events", size_t{0}), size_t{1} << 24));
  uint64_t id = 0;
  TRY(exported.read_part("events", [&](WireReader& in) {
    EventFacts facts{.event = static_cast<EventId>(id += in.number())};
    facts.global_id = static_cast<int64_t>(in.number() - 1);
    facts.gpu_ns = read_double(in);
    const uint64_t back = in.number();
    facts.series = static_cast<uint32_t>(in.number());
    const uint64_t flags = in.number();
    if (back > events.size() || flags >> 1 >= activity_names.size()) return in.reject();
    if (back != 0) facts.parent = static_cast<int32_t>(events.size() - back);
    facts.activity = static_cast<Activity>(flags >> 1);
    facts.derived = (flags & 1) != 0;
    events.push_back(facts);
  }));
  TRY(exported.read_part("passes", [&](WireReader& in) {
    exported.passes_.push_back({read_double(in), static_cast<uint32_t>(in.number()), in.number() != 0});
  }));
  TRY(exported.read_part("counters", [&](WireReader& in) {
    exported.counters_.push_back({std::string(as_text(in.sized())), std::string(as_text(in.sized())), in.number() != 0,
                                  static_cast<int64_t>(in.number()), read_double(in), read_double(in)});
  }));
  return exported;
}

PassFacts Exported::pass(int64_t id) const {
  return id >= 1 && id <= std::ssize(passes_) ? passes_[id - 1] : PassFacts{};
}

Result<std::vector<FrameFacts>> Exported::frames() const {
  std::vector<FrameFacts> frames;
  TRY(read_part("frames", [&](WireReader& in) {
    FrameFacts& frame = frames.emplace_back(read_double(in));
    if (Json more = parse_export_json(as_text(in.sized())); more.is_object()) frame.more = std::move(more);
  }));
  return frames;
}

EventFacts Exported::facts_of(EventId event) const {
  const auto found = std::ranges::lower_bound(events_, event, {}, &EventFacts::event);
  return found != events_.end() && found->event == event ? *found : EventFacts{.event = event};
}

Result<std::optional<std::pair<EventId, Details>>> Exported::details_from(EventId event) {
  if (block_events_.empty() || event < block_from_ || event > block_events_.back().first) {
    block_events_.clear();
    TRY(database_.run("SELECT data FROM export_details WHERE last_event >= ? ORDER BY last_event LIMIT 1", {event},
                      [&](const Row& row) -> Result<void> {
                        const ByteView bytes = row.bytes(0);
                        block_.assign(bytes.begin(), bytes.end());
                        uint64_t id = 0;
                        for (WireReader in(block_); !in.at_end();) {
                          id += in.number();
                          block_events_.emplace_back(static_cast<EventId>(id), in.sized());
                        }
                        return {};
                      }));
    if (!block_events_.empty()) block_from_ = std::min(event, block_events_.front().first);
  }
  const auto found = std::ranges::lower_bound(block_events_, event, {}, &std::pair<EventId, ByteView>::first);
  if (found == block_events_.end() || found->first < event) return std::nullopt;
  return std::pair(found->first, Details(found->second));
}

Result<Json> Exported::arguments_of(EventId event) {
  const auto found = TRY(details_from(event));
  return found && found->first == event && !found->second.arguments().empty()
             ? parse_export_json(found->second.arguments())
             : Json();
}

Result<std::vector<Reading>> Exported::readings_of(EventId event) {
  std::vector<Reading> readings;
  auto found = TRY(details_from(event));
  if (!found || found->first != event) return readings;
  while (const std::optional<Reading> reading = found->second.next()) {
    if (reading->counter < counters_.size()) readings.push_back(*reading);
  }
  return readings;
}

}  // namespace gpuwhy::capture
