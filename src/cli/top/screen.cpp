#include "cli/top/screen.h"

#include <ftxui/dom/elements.hpp>
#include <ftxui/screen/screen.hpp>
#include <ranges>

#include "base/printable.h"
#include "cli/text.h"
#include "live/sheet_layout.h"

namespace gpuwhy::cli {
namespace {

using ftxui::Element;
using ftxui::Elements;
using live::Sheet;

// With less, the rows come before all else.
constexpr int lines_for_heading = 10;
constexpr int lines_for_timeline = 16;
constexpr int lane_name_columns = 14;
constexpr int fewest_name_columns = 16;

ftxui::Color colour_from(uint32_t rgb) {
  return ftxui::Color::RGB(rgb >> 16 & 255, rgb >> 8 & 255, rgb & 255);
}

Element cell(const std::string& content, int columns) {
  return ftxui::text(content) | size(ftxui::WIDTH, ftxui::EQUAL, std::max(columns, 0));
}

// The first is the header.
Elements time_rows(const Sheet& sheet, int columns) {
  const int bar = columns >= 60 ? std::min(columns / 5, 30) : 0;
  const auto numbers = [&](std::string_view mean, std::string_view worst, std::string_view type,
                           std::string_view work) {
    return columns >= 80   ? std::format(" {:>8} {:>8} {:<8} {:>14} ", mean, worst, type, work)
           : columns >= 44 ? std::format(" {:>8} {:>8} ", mean, worst)
                           : std::format(" {:>8}", mean);
  };
  const std::string titles = numbers("GPU ms", "worst", "type", "work");
  const int name = columns - static_cast<int>(titles.size()) - bar;
  Elements rows{hbox(cell("pass or marker", name), ftxui::text(titles), cell("of the budget", bar)) | ftxui::inverted};
  for (const Sheet::Row& row : sheet.rows) {
    const double share = row.ms.value_or(0) / sheet.budget_ms;
    const Element gauge =
        ftxui::gauge(static_cast<float>(std::min(share, 1.0))) | size(ftxui::WIDTH, ftxui::EQUAL, bar);
    rows.push_back(hbox(cell(row.label, name), ftxui::text(numbers(row.mean, row.worst, row.type, row.work)),
                        gauge | color(share > 1 ? ftxui::Color(ftxui::Color::Red) : colour_from(row.colour))));
  }
  return rows;
}

Elements statistic_rows(const Sheet& sheet, int columns) {
  const auto numbers = [](const std::vector<std::string>& counts) {
    std::string line;
    for (const std::string& count : counts) line += std::format(" {:>10}", count);
    return line;
  };
  const std::string titles = numbers({"vertices", "primitives", "VS runs", "rasterised", "FS runs", "CS runs"});
  const int name = std::max(columns - static_cast<int>(titles.size()), std::min(fewest_name_columns - 2, columns));
  Elements rows{hbox(cell("pass", name), cell(titles, columns - name)) | ftxui::inverted};
  // Only passes are counted, so a marker is shown only if one lies under it.
  Elements counted_rows;
  size_t indent_of_last = 0;
  for (const Sheet::Row& row : sheet.rows | std::views::reverse) {
    const size_t indent = row.label.find_first_not_of(' ');
    if (row.type == "marker" && indent >= indent_of_last) continue;
    indent_of_last = indent;
    counted_rows.push_back(hbox(cell(row.label, name), cell(numbers(row.statistics), columns - name)));
  }
  rows.insert(rows.end(), counted_rows.rbegin(), counted_rows.rend());
  return rows;
}

Elements memory_rows(const Json& snapshot) {
  const auto line = [](std::string_view size, const std::string& rest) {
    return ftxui::text(std::format("{:>11}  {}", size, rest));
  };
  Elements rows{line("memory", "heap or resource") | ftxui::inverted};
  if (!snapshot.contains("memory")) return rows;
  for (const Json& heap : snapshot["memory"]["heaps"]) {
    rows.push_back(
        line(byte_size(heap["allocated_bytes"]),
             std::format("heap {} ({}, {}): {}", plain(heap["heap"]), heap["on_device"] == true ? "device" : "host",
                         byte_size(heap["size"]), counted(heap["allocations"], "allocation"))) |
        ftxui::bold);
    for (const Json& one : snapshot["memory"]["resources"]) {
      if (one["heap"] != heap["heap"]) continue;
      rows.push_back(
          line(byte_size(one["bytes"]), std::format("  {} ({})", one["name"] == "" ? "unnamed" : plain(one["name"]),
                                                    counted(one["count"], plain(one["type"])))));
    }
  }
  return rows;
}

// Each column shows the slice that covers most of it.
Element lane_line(const Sheet::Lane& lane, int columns) {
  const int width = std::max(columns - lane_name_columns, 0);
  std::vector<std::pair<double, const Sheet::Slice*>> owners(width);
  for (const Sheet::Slice& slice : lane.slices) {
    const double begin = std::max(slice.begin, 0.0) * width;
    for (int at = static_cast<int>(begin); at < width && at < slice.end * width; ++at) {
      const double covered = std::min(slice.end * width, at + 1.0) - std::max<double>(begin, at);
      if (covered > owners[at].first) owners[at] = {covered, &slice};
    }
  }
  Elements parts{cell(lane.name, lane_name_columns)};
  for (const auto run :
       owners | std::views::chunk_by([](const auto& a, const auto& b) { return a.second == b.second; })) {
    const Sheet::Slice* slice = run.front().second;
    const auto length = static_cast<int>(run.size());
    parts.push_back(slice == nullptr
                        ? cell(std::string(length, '.'), length) | ftxui::dim
                        : cell("|" + slice->name, length) | color(colour_from(slice->colour)) | ftxui::inverted);
  }
  return hbox(std::move(parts));
}

std::string choices_in(const TopState& state) {
  constexpr auto sorts = std::to_array<std::string_view>({"order", "time", "name"});
  std::string line = std::format("{}{} by {}", state.paused ? "PAUSED, " : "", state.view.flat ? "flat" : "tree",
                                 sorts[std::to_underlying(state.view.sort)]);
  if (state.view.levels && !state.view.flat) line += std::format(", depth {}", *state.view.levels);
  if (state.view.hide_zero) line += ", no zeros";
  if (!state.view.filter.empty()) line += ", filter " + printable(state.view.filter);
  return line;
}

}  // namespace

std::string top_screen(const Json& snapshot, TopState& state, int columns, int lines) {
  const Sheet sheet = live::sheet_of(snapshot, state.view);
  state.levels = sheet.levels;
  Elements head;
  Elements foot;
  if (lines >= lines_for_heading) {
    head = {ftxui::text(sheet.title) | ftxui::bold, ftxui::text(sheet.rate), ftxui::text(sheet.times),
            ftxui::text(sheet.bound) | ftxui::bold};
  } else {
    head = {ftxui::text(sheet.rate.empty() ? sheet.title : sheet.rate)};
  }
  if (lines >= lines_for_timeline && state.page == TopState::Page::times && !sheet.lanes.empty()) {
    foot.push_back(ftxui::text(sheet.timeline_title) | ftxui::dim);
    for (const Sheet::Lane& lane : sheet.lanes | std::views::take(lines / 4)) foot.push_back(lane_line(lane, columns));
  }
  if (lines >= lines_for_timeline && snapshot.contains("notes")) {
    for (size_t index = 0; index < std::min<size_t>(snapshot["notes"].size(), 2); ++index)
      foot.push_back(ftxui::text("Note: " + plain(snapshot["notes"][index])) | ftxui::dim);
  }

  Elements rows = state.page == TopState::Page::times        ? time_rows(sheet, columns)
                  : state.page == TopState::Page::statistics ? statistic_rows(sheet, columns)
                                                             : memory_rows(snapshot);
  const int last_lines = lines >= lines_for_heading ? 2 : lines >= 4 ? 1 : 0;
  const int room = std::max(lines - static_cast<int>(head.size() + foot.size()) - last_lines - 1, 0);
  const int total = static_cast<int>(rows.size()) - 1;
  state.first_row = std::clamp(state.first_row, 0, std::max(total - room, 0));
  std::string status = choices_in(state);
  if (total > room) status += std::format(", rows {}-{} of {}", state.first_row + 1, state.first_row + room, total);
  if (!state.message.empty()) status += " | " + printable(state.message);
  if (last_lines == 2) foot.push_back(ftxui::text(status) | ftxui::bold);
  if (last_lines > 0) {
    foot.push_back(state.typing ? ftxui::text("filter: " + printable(state.view.filter) + "_")
                   : last_lines == 1
                       ? ftxui::text("q:quit | " + status)
                       : ftxui::text("q:quit p:pause f:flat <>:depth s:sort /:filter z:zeros i:stats m:mem c:capture") |
                             ftxui::dim);
  }

  Elements all = std::move(head);
  all.push_back(rows.front());
  for (int row = state.first_row; row < state.first_row + room; ++row)
    all.push_back(row < total ? rows[row + 1] : ftxui::text(""));
  std::ranges::move(foot, std::back_inserter(all));
  all.resize(std::min<size_t>(all.size(), lines));
  ftxui::Screen screen(columns, lines);
  Render(screen, vbox(std::move(all)));
  return screen.ToString();
}

}  // namespace gpuwhy::cli
