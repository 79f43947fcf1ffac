#include "live/sheet_layout.h"

#include <format>

#include "base/hash.h"
#include "base/printable.h"
#include "base/text.h"
#include "feed/records.h"

namespace gpuwhy::live {
namespace {

// Less than this is shown as 0.000.
constexpr double least_shown_ms = 0.0005;
constexpr uint32_t waiting_colour = 0x707880;

std::string shown(const Json& text) {
  return text.is_string() ? printable(text.get_ref<const std::string&>()) : "";
}

std::string shown_ms(const Json& ms) {
  return ms.is_number() ? std::format("{:.3f}", ms.get<double>()) : "-";
}

uint32_t colour_of(const Json& path) {
  constexpr auto colours = std::to_array<uint32_t>(
      {0x6cb6ff, 0x7ed491, 0xf2c55c, 0xd9a0f0, 0x5fd7d7, 0xffa657, 0xf58fb0, 0xb5d95a, 0xa5a9ff, 0xd7b98e});
  return colours[hash64(text_bytes(shown(path))) % colours.size()];
}

struct Branch {
  const Json* item = nullptr;
  std::vector<Branch> children;

  [[nodiscard]] double ms() const { return (*item)["gpu_ms"].is_number() ? (*item)["gpu_ms"].get<double>() : -1; }
  [[nodiscard]] bool holds_pass() const {
    return std::ranges::any_of(children,
                               [](const Branch& one) { return (*one.item)["type"] != "marker" || one.holds_pass(); });
  }
};

std::vector<Branch> branches_in(const Json& tree, size_t& next, int64_t depth) {
  std::vector<Branch> all;
  while (next < tree.size() && tree[next]["depth"] >= depth) {
    const Json& item = tree[next++];
    all.push_back({&item, branches_in(tree, next, depth + 1)});
  }
  return all;
}

// Markers that only hold passes would count their time twice.
void flatten(const std::vector<Branch>& branches, std::vector<Branch>& into) {
  for (const Branch& one : branches) {
    if (!one.holds_pass()) into.push_back({one.item});
    flatten(one.children, into);
  }
}

void arrange(std::vector<Branch>& branches, const View& view) {
  for (Branch& one : branches) arrange(one.children, view);
  const std::string filter = lower_case(view.filter);
  std::erase_if(branches, [&](const Branch& one) {
    const bool is_zero = view.hide_zero && one.ms() >= 0 && one.ms() < least_shown_ms;
    return one.children.empty() && (is_zero || !lower_case(shown((*one.item)["path"])).contains(filter));
  });
  if (view.sort == View::Sort::time) std::ranges::stable_sort(branches, std::greater{}, &Branch::ms);
  if (view.sort == View::Sort::name) {
    std::ranges::stable_sort(
        branches, {}, [&](const Branch& one) { return lower_case(shown((*one.item)[view.flat ? "path" : "name"])); });
  }
}

std::string work_of(const Json& item) {
  for (const char* key : {"draws", "dispatches"}) {
    if (const double count = item[key]; count > 0)
      return std::format("{:.6g} {}", std::round(count * 10) / 10,
                         count != 1      ? key
                         : key[1] == 'r' ? "draw"
                                         : "dispatch");
  }
  return item["bytes"] > 0 ? byte_size(item["bytes"].get<uint64_t>()) : "";
}

void add_rows(const std::vector<Branch>& branches, size_t depth, const View& view, Sheet& sheet) {
  for (const Branch& one : branches) {
    sheet.levels = std::max(sheet.levels, depth + 1);
    if (depth >= view.levels.value_or(SIZE_MAX)) {
      add_rows(one.children, depth + 1, view, sheet);
      continue;
    }
    const Json& item = *one.item;
    Sheet::Row row{.label = std::string(2 * depth, ' ') + shown(item[view.flat ? "path" : "name"]),
                   .type = shown(item["type"]),
                   .ms = one.ms() >= 0 ? std::optional(one.ms()) : std::nullopt,
                   .mean = shown_ms(item["gpu_ms"]),
                   .worst = shown_ms(item["max_ms"]),
                   .work = work_of(item),
                   .colour = colour_of(item["path"])};
    for (const std::string_view name : feed::statistic_names) {
      const Json& counts = item["statistics"];
      row.statistics.push_back(counts.contains(name) ? std::format("{:.0f}", counts[name].get<double>()) : "-");
    }
    sheet.rows.push_back(std::move(row));
    add_rows(one.children, depth + 1, view, sheet);
  }
}

void add_timeline(const Json& timeline, Sheet& sheet) {
  const double length = std::max(timeline["ms"].get<double>(), least_shown_ms);
  sheet.timeline_title = std::format("{} {}: {:.3f} ms to the end of its work", shown(timeline["unit"]),
                                     timeline["number"].get<int64_t>(), length);
  for (const Json& lane : timeline["lanes"]) {
    Sheet::Lane& made = sheet.lanes.emplace_back(shown(lane["name"]));
    for (const Json& slice : lane["slices"]) {
      const double begin = slice["start_ms"];
      made.slices.push_back({shown(slice["name"]), begin / length, (begin + slice["ms"].get<double>()) / length,
                             slice["waits"] == true ? waiting_colour : colour_of(slice["path"])});
    }
  }
}

}  // namespace

Sheet sheet_of(Json snapshot, const View& view) {
  Sheet sheet;
  if (!snapshot["frame_ms"].is_number()) {
    sheet.title = snapshot["device"].is_null() ? "Waiting for the program to create a Vulkan device"
                                               : "Waiting for the program's first frame";
    return sheet;
  }
  const std::string unit = shown(snapshot["unit"]);
  const Json bound = snapshot["bound"];
  sheet.budget_ms = bound["budget_ms"];
  sheet.title = std::format("{} (pid {}) on {}", shown(snapshot["program"]), snapshot["pid"].get<int64_t>(),
                            shown(snapshot["device"]["name"]));
  sheet.rate =
      std::format("{:.1f} {}, {} ms a {}, at worst {}", 1000 / std::max(snapshot["frame_ms"].get<double>(), 1e-6),
                  unit == "frame" ? "fps" : "submits a second", shown_ms(snapshot["frame_ms"]), unit,
                  shown_ms(snapshot["worst_ms"]));
  if (snapshot["dropped_frames"].is_number()) {
    sheet.rate += std::format("; {} dropped, {} in all", snapshot["dropped_frames"].get<int64_t>(),
                              snapshot["total_dropped_frames"].get<int64_t>());
  }
  if (const double idle = snapshot["idle_seconds"]; idle > 2)
    sheet.rate = std::format("No {} for {:.0f} s. Before that, {}", unit, idle, sheet.rate);
  sheet.times = std::format("GPU {} ms; CPU {} ms, of which submit {}; budget {:.1f} ms", shown_ms(snapshot["gpu_ms"]),
                            shown_ms(snapshot["cpu_ms"]), shown_ms(snapshot["submit_ms"]), sheet.budget_ms);
  sheet.bound =
      std::format("{}: {}", bound["verdict"] == "unknown" ? "Limit unknown" : shown(bound["verdict"]) + "-bound",
                  shown(bound["why"]));

  const Json tree = std::move(snapshot["tree"]);
  size_t next = 0;
  std::vector<Branch> branches = branches_in(tree, next, 0);
  if (view.flat) flatten(std::exchange(branches, {}), branches);
  arrange(branches, view);
  add_rows(branches, 0, view, sheet);
  if (snapshot["timeline"].is_object()) add_timeline(snapshot["timeline"], sheet);
  return sheet;
}

}  // namespace gpuwhy::live
