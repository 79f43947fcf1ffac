#pragma once

// A tiled image's bytes mean something only to itself and its twins. Once another resource writes to its memory it is
// displaced: its contents are undefined, and even changing its layout may harm that other resource.

#include "vulkan/state/execution.h"

namespace gpuwhy::vulkan {

// The image is being initialised or written. Execution calls this for barriers and passes.
void take_memory(const Graph& graph, Image& image);

// The same for the commands that surely write and that Execution does not follow: copies, clears and fills.
bool surely_writes(Call call);
void displace_aliases(CallRef call, const Graph& graph, const Execution& execution);

}  // namespace gpuwhy::vulkan
