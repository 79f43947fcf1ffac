#include "import/exports/contents.h"

namespace gpuwhy::import {
namespace {

using namespace capture;

constexpr uint16_t deepest_event = 256;
// Each marker's path repeats the names of all those around it.
constexpr size_t most_path_bytes = size_t{1} << 30;

}  // namespace

uint32_t Names::index_of(std::string_view name) {
  if (const auto found = indices_.find(name); found != indices_.end()) return found->second;
  const auto index = static_cast<uint32_t>(strings_.size());
  indices_.emplace(strings_.emplace_back(name), index);
  return index;
}

DetailsWriter::DetailsWriter(ExportContents& contents, std::string_view arguments)
    : contents_(contents), start_(contents.details.size()) {
  if (!arguments.empty()) contents.details.sized(text_bytes(arguments));
}

void DetailsWriter::finish(ExportedEvent& event) const {
  event.details_begin = start_;
  event.details_size = static_cast<uint32_t>(contents_.details.size() - start_);
}

std::string full_path(const ExportContents& contents, const ExportedEvent& event) {
  const std::string& path = contents.strings[event.path];
  const std::string& name = contents.strings[event.name];
  std::string full;
  full.reserve(path.size() + 1 + name.size());
  return full.append(path).append(path.empty() ? "" : "/").append(name);
}

Result<void> link_events(ExportContents& contents, std::string_view shown) {
  std::vector<ExportedEvent>& events = contents.events;
  for (auto index = static_cast<int32_t>(events.size()); index-- > 0;) {
    if (events[index].parent < 0) continue;
    int32_t& last = events[events[index].parent].last;
    last = std::max({last, index, events[index].last});
  }
  std::vector<std::pair<uint32_t, uint16_t>> inside(events.size());  // the path and the depth of each one's children
  size_t path_bytes = 0;
  for (size_t index = 0; index < events.size(); ++index) {
    ExportedEvent& event = events[index];
    auto& [path, depth] = inside[index];
    if (event.parent >= 0) inside[index] = inside[event.parent];
    event.path = path;
    if (event.last < 0) continue;
    if (++depth > deepest_event) {
      return fail("{} nests its events more than {} deep; check that the program ends each marker that it begins",
                  shown, deepest_event);
    }
    if (event.kind != Kind::marker) continue;
    path = static_cast<uint32_t>(contents.strings.size());
    path_bytes += contents.strings.emplace_back(full_path(contents, event)).size();
    if (path_bytes > most_path_bytes)
      return fail("the paths of the markers in {} take more than 1 GiB; export a smaller region", shown);
  }
  return {};
}

void describe(ExportContents& contents, const Description& description) {
  std::array<int64_t, kind_names.size()> by_kind{};
  for (const ExportedEvent& event : contents.events) ++by_kind[static_cast<size_t>(event.kind)];
  const auto of = [&](Kind kind) { return by_kind[static_cast<size_t>(kind)]; };
  constexpr auto rule_names = std::to_array<std::string_view>({"mean", "repeats", "parts"});

  Json& summary = contents.summary;
  summary["imported_from"] = contents.format;
  summary["api"] = description.api;
  summary["program"] = description.program;
  summary["device"] = description.device;
  Json& counts = summary["counts"];
  counts["events"] = contents.events.size();
  for (const auto& [key, kind] :
       {std::pair("draws", Kind::draw), std::pair("dispatches", Kind::dispatch), std::pair("markers", Kind::marker),
        std::pair("copies", Kind::copy), std::pair("clears", Kind::clear), std::pair("barriers", Kind::barrier),
        std::pair("submits", Kind::submit)}) {
    counts[key] = of(kind);
  }
  counts["passes"] = contents.passes.size();
  counts["frames"] = contents.frames.size();
  counts["objects"] = 0;
  counts["counters"] = std::ranges::count_if(contents.counters, [](const Counter& one) { return one.events > 0; });
  summary["timed_by"] = description.timed_by.empty() ? Json() : Json(description.timed_by);
  summary["frame_rule"] = rule_names[static_cast<size_t>(description.frame_rule)];
  summary["lacks"] = description.lacks;
  if (description.timed_by.empty()) {
    summary["lacks"].push_back(description.untimed);
    summary["untimed"] = description.untimed;
  }
  summary["notes"] = description.notes;
}

}  // namespace gpuwhy::import
