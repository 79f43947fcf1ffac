#pragma once

// The descriptors and push constants of a draw, by the names that its shaders give them.

#include "analysis/bound_state.h"
#include "analysis/draw_state.h"

namespace gpuwhy::analysis {

// Adds `shaders`, `sets`, `descriptors` and `push_constants` to the answer, and appends to its `problems` and
// `missing`. The bound sets must hold what they held at the event.
void add_shader_inputs(Catalog& catalog, const BoundState& state, const BindPoint& point, const Program& program,
                       const StateQuestion& question, Json& answer);

// An enumerator's name, or its number if it has none.
Json enumerator(std::string_view enumeration, int64_t value);

}  // namespace gpuwhy::analysis
