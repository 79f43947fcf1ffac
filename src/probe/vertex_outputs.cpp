#include "probe/vertex_outputs.h"

#include "probe/prober.h"

namespace gpuwhy::probe {

Result<std::optional<ShaderValues>> vertex_outputs(replay::Replayer& replayer, capture::EventId draw,
                                                   const VertexChoice& choice) {
  Prober& prober = Prober::of(replayer);
  const PlannedDraw planned = TRY(prober.draw(draw));
  TRY(replayer.seek(capture::EventId{std::to_underlying(draw) - 1}));
  const ReportHeader header{.vertex = {choice.vertex_index, choice.instance_index, choice.draw_index, choice.view}};
  const VkRect2D one_pixel{planned.setup->pass.area.offset, {1, 1}};
  const Report report = TRY(prober.report(planned, {.vertex = Changes::Vertex::record}, one_pixel, header));
  if (report.count == 0) return std::nullopt;
  ShaderValues outputs = report.variant->scalars;
  fill_values(outputs, report.record(0));
  return outputs;
}

}  // namespace gpuwhy::probe
