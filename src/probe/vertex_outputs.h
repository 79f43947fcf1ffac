#pragma once

#include "probe/shader_values.h"
#include "replay/replayer.h"

namespace gpuwhy::probe {

// One invocation of a vertex shader, by the built-ins that it sees.
struct VertexChoice {
  uint32_t vertex_index = 0;
  uint32_t instance_index = 0;
  uint32_t draw_index = 0;
  uint32_t view = 0;
};

// What the vertex shader gave on the device, with its built-ins. Nothing if the draw never ran that invocation. Leaves
// the replay anywhere.
Result<std::optional<ShaderValues>> vertex_outputs(replay::Replayer& replayer, capture::EventId draw,
                                                   const VertexChoice& choice);

}  // namespace gpuwhy::probe
