#pragma once

// The readers of a dump's parts.

#include <functional>

#include "crash/model.h"
#include "crash/rgd/container.h"

namespace gpuwhy::crash::rgd {

// One provider's DDEvent chunk.
struct EventStream {
  Bytes data;
  double base_seconds = 0;  // on the memory stream's clock, if it is the kernel's

  // Fails if the last event runs past the end.
  [[nodiscard]] bool each(const std::function<void(uint8_t id, ByteView body)>& visit) const;
};

// Adds the command buffers that were in flight, and a pipeline for each hash that their work in progress uses.
Result<void> read_markers(const Container& container, const EventStream& events, Crash& crash);
// Gives those pipelines their names and shaders, where the dump has them.
Result<void> describe_pipelines(Container& container, Crash& crash);
// Adds every resource and allocation. Gives the second from which their times count, if there is any.
Result<std::optional<double>> read_resources(Container& container, Crash& crash);

}  // namespace gpuwhy::crash::rgd
