#include "hud/raster.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace gpuwhy::hud {
namespace {

float side_of(ImVec2 from, ImVec2 to, ImVec2 point) {
  return (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x);
}

uint32_t coverage_at(const ImTextureData& font, float u, float v) {
  const int x = std::clamp(static_cast<int>(u * static_cast<float>(font.Width)), 0, font.Width - 1);
  const int y = std::clamp(static_cast<int>(v * static_cast<float>(font.Height)), 0, font.Height - 1);
  return font.Pixels[(y * font.Width + x + 1) * font.BytesPerPixel - 1];
}

uint32_t blended(uint32_t under, uint32_t over, uint32_t alpha) {
  uint32_t result = 0;
  for (const int shift : {0, 8, 16})
    result |= ((over >> shift & 255) * alpha + (under >> shift & 255) * (255 - alpha)) / 255 << shift;
  return result;
}

// With no smoothing of edges, each triangle has one colour.
void fill_triangle(const std::array<ImDrawVert, 3>& corners, const ImDrawCmd& command, std::span<uint32_t> pixels,
                   uint32_t pitch) {
  const auto& [a, b, c] = corners;
  const float area = side_of(a.pos, b.pos, c.pos);
  if (area == 0) return;
  const auto within = [](float value, float least, float most, size_t size) {
    return static_cast<size_t>(std::clamp(std::min(std::max(value, least), most), 0.0F, static_cast<float>(size)));
  };
  const ImVec4& clip = command.ClipRect;
  const auto [left, right] = std::minmax({a.pos.x, b.pos.x, c.pos.x});
  const auto [top, bottom] = std::minmax({a.pos.y, b.pos.y, c.pos.y});
  const size_t rows = pixels.size() / pitch;
  for (size_t y = within(top, clip.y, clip.w, rows); y < within(std::ceil(bottom), clip.y, clip.w, rows); ++y) {
    for (size_t x = within(left, clip.x, clip.z, pitch); x < within(std::ceil(right), clip.x, clip.z, pitch); ++x) {
      // Off the centre, so that no pixel lies on the edge that two triangles share.
      const ImVec2 point(static_cast<float>(x) + 0.507F, static_cast<float>(y) + 0.503F);
      const float of_a = side_of(b.pos, c.pos, point) / area;
      const float of_b = side_of(c.pos, a.pos, point) / area;
      const float of_c = side_of(a.pos, b.pos, point) / area;
      if (of_a < 0 || of_b < 0 || of_c < 0) continue;
      const uint32_t coverage = coverage_at(*command.TexRef._TexData, of_a * a.uv.x + of_b * b.uv.x + of_c * c.uv.x,
                                            of_a * a.uv.y + of_b * b.uv.y + of_c * c.uv.y);
      uint32_t& pixel = pixels[y * pitch + x];
      pixel = blended(pixel, a.col, coverage * (a.col >> 24) / 255);
    }
  }
}

}  // namespace

void rasterise(const ImDrawData& drawing, std::span<uint32_t> pixels, uint32_t pitch) {
  // The font is read where it lies.
  for (ImTextureData* texture : *drawing.Textures) {
    const bool goes = texture->Status == ImTextureStatus_WantDestroy || texture->Status == ImTextureStatus_Destroyed;
    texture->SetTexID(goes ? ImTextureID_Invalid : 1);
    texture->SetStatus(goes ? ImTextureStatus_Destroyed : ImTextureStatus_OK);
  }
  for (const ImDrawList* list : drawing.CmdLists) {
    for (const ImDrawCmd& command : list->CmdBuffer) {
      const auto corner = [&](unsigned index) {
        return list->VtxBuffer.Data[command.VtxOffset + list->IdxBuffer.Data[command.IdxOffset + index]];
      };
      for (unsigned first = 0; first < command.ElemCount; first += 3)
        fill_triangle({corner(first), corner(first + 1), corner(first + 2)}, command, pixels, pitch);
    }
  }
}

}  // namespace gpuwhy::hud
