#include "probe/coverage.h"

#include "probe/contents.h"

namespace gpuwhy::probe {

bool Coverage::has(uint32_t x, uint32_t y) const {
  const uint64_t place = uint64_t{y} * width + x;
  return x < width && y < height && (bits[place / 32] >> place % 32 & 1) != 0;
}

std::vector<VkOffset2D> Coverage::some(size_t count) const {
  std::vector<VkOffset2D> all;
  std::array<double, 2> sum{};
  for (uint64_t word = 0; word < bits.size(); ++word) {
    for (uint32_t left = bits[word]; left != 0; left &= left - 1) {
      const uint64_t place = word * 32 + std::countr_zero(left);
      all.push_back({static_cast<int32_t>(place % width), static_cast<int32_t>(place / width)});
      sum = {sum[0] + all.back().x, sum[1] + all.back().y};
    }
  }
  if (all.empty()) return all;
  const auto size = static_cast<double>(all.size());
  std::vector<VkOffset2D> chosen{std::ranges::min(all, {}, [&](VkOffset2D pixel) {
    return std::abs(pixel.x - sum[0] / size) + std::abs(pixel.y - sum[1] / size);
  })};
  const size_t more = std::min(count - 1, all.size());
  for (size_t index = 0; index < more; ++index) chosen.push_back(all[(2 * index + 1) * all.size() / (2 * more)]);
  return chosen;
}

Result<Coverage> coverage_of(replay::Replayer& replayer, const PlannedDraw& draw, Changes changes, uint32_t layer,
                             bool scissored) {
  const VkRect2D& area = draw.setup->pass.area;
  Coverage coverage{area.offset.x + area.extent.width, area.offset.y + area.extent.height};
  const uint64_t bytes = round_up(uint64_t{coverage.width} * coverage.height, 32) / 8;
  changes.fragment = Changes::Fragment::marks;
  TRY(replayer.seek(before(draw.event)));
  coverage.bits = TRY(Prober::of(replayer).report(draw, changes, scissored ? std::nullopt : std::optional(area),
                                                  {.width = coverage.width, .layer = layer}, bytes))
                      .words;
  return coverage;
}

std::vector<uint32_t> layers_of(const PassShape& pass) {
  std::vector<uint32_t> layers;
  for (uint32_t layer = 0; layer < (pass.view_mask != 0 ? 32 : pass.layers); ++layer) {
    if (pass.view_mask == 0 || (pass.view_mask >> layer & 1) != 0) layers.push_back(layer);
  }
  return layers;
}

}  // namespace gpuwhy::probe
