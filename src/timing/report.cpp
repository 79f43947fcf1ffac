#include "timing/report.h"

#include <fnmatch.h>

#include <ranges>

#include "base/text.h"
#include "timing/hitches.h"

namespace gpuwhy::timing {
namespace {

// Frames are listed if they are hitches, or among this many slowest.
constexpr size_t fewest_worst_frames = 5;
constexpr size_t most_worst_frames = 1000;

Result<uint32_t> device_for(const Json& summary, const std::optional<std::string>& wanted) {
  const Json& devices = summary["devices"];
  if (!wanted) return std::min<uint32_t>(summary.value("main_device", 0U), devices.size() - 1);
  if (const auto place = parse_number<uint32_t>(*wanted); place && *place < devices.size()) return *place;
  std::vector<std::string> names;
  for (uint32_t index = 0; index < devices.size(); ++index) {
    if (devices[index].value("frames", 0) == 0) continue;
    const std::string name = devices[index].value("name", "");
    if (lower_case(name).contains(lower_case(*wanted))) return index;
    names.push_back(std::format("{} ({})", index, name));
  }
  return fail("no device of the recording matches `{}`; give one of: {}", *wanted, joined(names, ", "));
}

// Whether the glob matches any run of the path's parts.
bool is_under(const std::string& path, const std::string& glob) {
  return std::ranges::any_of(std::array{glob, "*/" + glob, glob + "/*", "*/" + glob + "/*"},
                             [&](const std::string& one) { return ::fnmatch(one.c_str(), path.c_str(), 0) == 0; }) ||
         ("/" + path + "/").contains("/" + glob + "/");
}

Json chosen_rows(Json rows, const ReportRequest& request) {
  Json kept = Json::array();
  for (Json& row : rows) {
    if (request.marker && !is_under(row["path"], *request.marker)) continue;
    if (request.least_ms && row["gpu_ms"].is_number() && row["gpu_ms"] < *request.least_ms) continue;
    kept.push_back(std::move(row));
  }
  return kept;
}

Json page_of(Json rows, const ReportRequest& request) {
  Json page = Json::array();
  for (size_t at = request.offset; at < rows.size() && page.size() < request.limit.value_or(SIZE_MAX); ++at)
    page.push_back(std::move(rows[at]));
  return page;
}

}  // namespace

Result<Json> report_on(const FileReader& file, const ReportRequest& request) {
  const Json& summary = file.summary();
  const uint32_t device = TRY(device_for(summary, request.device));
  const Json& about = summary["devices"][device];
  const bool presents = about.value("unit", "") == "frame";
  Tally usual;
  Tally unusual;
  Tally alone;
  std::set<std::pair<int64_t, int64_t>> slowest;  // by length and id
  std::optional<int64_t> asked_for;
  TRY(file.each_frame(device, [&](const Frame& frame) -> Result<void> {
    if (frame.presented != presents) return {};
    (frame.is_typical() ? usual : unusual).add(frame);
    if (frame.number == request.frame && !std::exchange(asked_for, frame.id)) alone.add(frame);
    if (frame.is_typical()) slowest.emplace(frame.ns, frame.id);
    if (slowest.size() > most_worst_frames) slowest.erase(slowest.begin());
    return {};
  }));
  const Tally& all = usual.frames() > 0 ? usual : unusual;
  if (all.frames() == 0) return fail("that device did no work; leave out --gpu");
  if (request.frame && !asked_for)
    return fail("the recording has no frame {}; list its frames with `gpuwhy sql FILE 'SELECT frame FROM frames'`",
                *request.frame);
  if (asked_for) slowest = {{0, *asked_for}};

  Json worst = Json::array();
  for (const auto& [ns, id] : slowest | std::views::reverse) {
    if (worst.size() >= request.limit.value_or(SIZE_MAX) ||
        (worst.size() >= fewest_worst_frames && !is_hitch(in_ms(ns), all)))
      break;
    const std::vector<Frame> frames = TRY(file.frames_up_to(device, id, frames_in_flight));
    if (!frames.empty()) worst.push_back(explain_frame(frames, all));
  }

  const Tally& shown = asked_for ? alone : all;
  const Json budget = summary.value("budget_ms", Json());
  Json answer{{"kind", summary["kind"]}, {"program", about.value("program", "")}, {"device", about}};
  answer.update(shown.summary(budget.is_number() && budget > 0 ? std::optional(budget.get<double>()) : std::nullopt));
  answer["hitches"] = std::ranges::count_if(shown.frame.values(), [&](float ms) { return is_hitch(ms, all); });
  answer["worst_frames"] = std::move(worst);
  Json tree = chosen_rows(shown.tree(), request);
  if (request.marker && tree.empty())
    return fail("no marker or pass matches `{}`; list them with `gpuwhy profile FILE --tree`", *request.marker);
  if (request.tree) answer["tree"] = std::move(tree);
  Json notes = summary.value("notes", Json::array());
  if (&shown == &usual && unusual.frames() > 0) {
    notes.push_back(std::format("{} left out, as the first or as held up by a capture or a question",
                                unusual.frames() == 1 ? "1 frame is" : std::format("{} frames are", unusual.frames())));
  }
  answer["notes"] = std::move(notes);
  Json passes = chosen_rows(shown.passes(), request);
  answer["total"] = passes.size();
  answer["passes"] = page_of(std::move(passes), request);
  return answer;
}

}  // namespace gpuwhy::timing
