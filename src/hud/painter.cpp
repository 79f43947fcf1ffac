// The HUD's picture. It is made in gpuwhy's own process, so Dear ImGui never meets a copy of it in the program.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "feed/layout.h"
#include "hud/raster.h"
#include "live/sheet.h"

namespace gpuwhy::hud {
namespace {

using feed::Panel;
using live::Sheet;

constexpr uint32_t background = IM_COL32(24, 26, 30, 255);
constexpr uint32_t track = IM_COL32(44, 48, 54, 255);
constexpr uint32_t over_budget = IM_COL32(255, 90, 80, 255);
constexpr float lane_name_width = 92;
constexpr float margin = 6;

ImU32 opaque(uint32_t rgb) {
  return IM_COL32(rgb >> 16 & 255, rgb >> 8 & 255, rgb & 255, 255);
}

void create_context() {
  ImGui::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  io.BackendFlags |= ImGuiBackendFlags_RendererHasTextures | ImGuiBackendFlags_RendererHasVtxOffset;
  ImGuiStyle& style = ImGui::GetStyle();
  style.AntiAliasedLines = style.AntiAliasedFill = false;
  style.WindowPadding = {margin, margin};
  style.ItemSpacing = {4, 2};
  style.CellPadding = {4, 1};
  style.Colors[ImGuiCol_TextDisabled] = {0.62F, 0.65F, 0.7F, 1};
}

void right_aligned(const std::string& text) {
  ImGui::TableNextColumn();
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + ImGui::GetContentRegionAvail().x - ImGui::CalcTextSize(text.c_str()).x);
  ImGui::TextUnformatted(text.c_str());
}

void draw_table(const Sheet& sheet, size_t most_rows) {
  if (sheet.rows.empty() || most_rows < 3 || !ImGui::BeginTable("passes", 4)) return;
  const float width = ImGui::GetIO().DisplaySize.x;
  ImGui::TableSetupColumn("pass or marker", ImGuiTableColumnFlags_WidthStretch);
  ImGui::TableSetupColumn(" GPU ms", ImGuiTableColumnFlags_WidthFixed, 52);
  ImGui::TableSetupColumn("  worst", ImGuiTableColumnFlags_WidthFixed, 52);
  ImGui::TableSetupColumn("of budget", ImGuiTableColumnFlags_WidthFixed, width / 5);
  ImGui::TableHeadersRow();
  const size_t shown = sheet.rows.size() < most_rows ? sheet.rows.size() : most_rows - 2;
  for (const Sheet::Row& row : sheet.rows | std::views::take(shown)) {
    ImGui::TableNextColumn();
    ImGui::TextUnformatted(row.label.c_str());
    right_aligned(row.mean);
    right_aligned(row.worst);
    ImGui::TableNextColumn();
    const auto share = static_cast<float>(row.ms.value_or(0) / sheet.budget_ms);
    const ImVec2 at = ImGui::GetCursorScreenPos();
    ImDrawList& list = *ImGui::GetWindowDrawList();
    list.AddRectFilled({at.x, at.y + 2}, {at.x + width / 5, at.y + 11}, track);
    list.AddRectFilled({at.x, at.y + 2}, {at.x + std::max(width / 5 * std::min(share, 1.0F), 1.0F), at.y + 11},
                       share > 1 ? over_budget : opaque(row.colour));
  }
  ImGui::EndTable();
  if (shown < sheet.rows.size()) ImGui::TextDisabled("%zu more", sheet.rows.size() - shown);
}

void draw_lane(const Sheet::Lane& lane) {
  const ImVec2 at(margin + lane_name_width, ImGui::GetCursorScreenPos().y);
  const float width = ImGui::GetIO().DisplaySize.x - margin - at.x;
  const float bottom = at.y + ImGui::GetTextLineHeight();
  ImGui::TextUnformatted(lane.name.c_str());
  if (width <= 0) return;
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled(at, {at.x + width, bottom}, track);
  for (const Sheet::Slice& slice : lane.slices) {
    const ImVec2 from(std::floor(at.x + width * static_cast<float>(std::clamp(slice.begin, 0.0, 1.0))), at.y);
    const ImVec2 to(std::max(std::floor(at.x + width * static_cast<float>(slice.end)) - 1, from.x + 1), bottom);
    list.AddRectFilled(from, to, opaque(slice.colour));
    if (to.x - from.x < 24) continue;
    list.PushClipRect(from, to, true);
    list.AddText({from.x + 2, from.y}, IM_COL32_BLACK, slice.name.c_str());
    list.PopClipRect();
  }
}

// Gives the height that it takes.
float draw_sheet(const Sheet& sheet) {
  const ImVec2 room = ImGui::GetIO().DisplaySize;
  ImGui::NewFrame();
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(room);
  ImGui::Begin("gpuwhy", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoBackground | ImGuiWindowFlags_NoInputs);
  ImGui::TextUnformatted(sheet.rate.empty() ? sheet.title.c_str() : sheet.rate.c_str());
  ImGui::TextUnformatted(sheet.times.c_str());
  ImGui::PushTextWrapPos();
  ImGui::TextColored({1, 0.8F, 0.35F, 1}, "%s", sheet.bound.c_str());
  ImGui::PopTextWrapPos();
  const float lines = (room.y - margin - ImGui::GetCursorPosY()) / ImGui::GetTextLineHeightWithSpacing();
  draw_table(sheet, static_cast<size_t>(std::max(lines - static_cast<float>(sheet.lanes.size()) - 1.5F, 0.0F)));
  ImGui::TextDisabled("%s", sheet.timeline_title.c_str());
  for (const Sheet::Lane& lane : sheet.lanes) draw_lane(lane);
  const float height = std::min(ImGui::GetCursorPosY() + margin, room.y);
  ImGui::End();
  ImGui::Render();
  return height;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void gpuwhy_paint_hud(const Sheet& sheet, Panel& panel) {
  if (ImGui::GetCurrentContext() == nullptr) create_context();
  ImGui::GetIO().DisplaySize = {static_cast<float>(std::min<uint32_t>(panel.room_width, Panel::most_width)),
                                static_cast<float>(std::min<uint32_t>(panel.room_height, Panel::most_height))};
  const auto height = static_cast<uint32_t>(draw_sheet(sheet));
  std::vector<uint32_t> pixels(size_t{Panel::most_width} * height, background);
  rasterise(*ImGui::GetDrawData(), pixels, Panel::most_width);
  std::ranges::copy(pixels, panel.pixels.begin());
  panel.height = height;
  ++panel.generation;
}

}  // namespace gpuwhy::hud
