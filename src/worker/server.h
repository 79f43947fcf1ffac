#pragma once

// The worker's side, and the messages between the two sides.

#include "worker/roster.h"
#include "worker/worker.h"

namespace gpuwhy::worker {

enum Tag : uint32_t {
  request,  // Terms, then the job's own request
  working,  // a line of progress, or nothing
  answer,
  refusal,
  crash,  // the signal's number
};

struct Terms {
  uint64_t spare_bytes;
  double hang_seconds;
};

// Runs jobs until it has been idle for long, or its file is no longer the one with this `identity`.
void serve(const Listener& listener, Key key, const Path& file, const std::string& identity, Service& service);

}  // namespace gpuwhy::worker
