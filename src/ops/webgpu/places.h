#pragma once

// What `event`, `marker` and the flags that choose a texture mean in a WebGPU capture. A labelled pass counts as a
// marker.

#include "ops/webgpu/question.h"

namespace gpuwhy::ops::web {

// Just after the command that is named, or what it holds. By default, the end of the frame that is named, or of the
// last.
Result<Position> find_position(const Recording& recording, const Args& args);
// The draw or dispatch that is named, or the last one that it holds. By default the last of all, or of that kind.
Result<const Event*> find_work(const Recording& recording, const Args& args,
                               std::optional<capture::Kind> kind = std::nullopt);

struct TexturePart {
  Position position;
  View view;  // of one aspect, mip and layer
  uint32_t slice = 0;
};
Result<TexturePart> find_texture_part(Recording& recording, const Args& args);

}  // namespace gpuwhy::ops::web
