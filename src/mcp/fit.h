#pragma once

// Cutting an answer down to a size that a model can read.

#include <optional>

#include "base/json.h"
#include "base/result.h"

namespace gpuwhy::mcp {

// Of JSON text, before the notes that say what was cut.
inline constexpr size_t most_answer_bytes = 40'000;

// A list that `total` counts loses items from its end, and `next_offset` says where to go on. `offset` is where it
// began, if the answer is paged. Any other cut is noted in `cut`, with the `part` and `part_offset` of the rest.
Json fit_answer(Json answer, std::optional<int64_t> offset);

// The value at a JSON pointer as `value`, from that item, member or byte on, and cut likewise.
Result<Json> fit_part(Json answer, const std::string& pointer, size_t offset);

}  // namespace gpuwhy::mcp
