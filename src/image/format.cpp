#include "image/format.h"

#include <algorithm>

#include "image/format_table.h"

namespace gpuwhy::image {
namespace {

constexpr auto sorted_rows = [] {
  auto rows = std::to_array<FormatRow>({
#include "image/format_rows.inc"
  });
  std::ranges::sort(rows, {}, &FormatRow::format);
  return rows;
}();

std::span<const FormatRow> rows_of(VkFormat format) {
  return std::ranges::equal_range(sorted_rows, format, {}, &FormatRow::format);
}

}  // namespace

std::span<const FormatRow> format_table() {
  return sorted_rows;
}

const FormatRow* find_row(VkFormat format, VkImageAspectFlagBits aspect) {
  for (const FormatRow& row : rows_of(format))
    if (row.aspect == aspect) return &row;
  return nullptr;
}

AspectLayout aspect_layout(VkFormat format, VkImageAspectFlagBits aspect) {
  const FormatRow* row = find_row(format, aspect);
  return row ? row->layout : AspectLayout{};
}

VkImageAspectFlags format_aspects(VkFormat format) {
  VkImageAspectFlags aspects = 0;
  for (const FormatRow& row : rows_of(format)) aspects |= row.aspect;
  return aspects;
}

std::string_view format_name(VkFormat format) {
  const auto rows = rows_of(format);
  return rows.empty() ? std::string_view() : rows.front().name;
}

}  // namespace gpuwhy::image
