#pragma once

#include "browser/link.h"

namespace gpuwhy::browser {

// How to reach a browser. It travels as JSON, with the names of the operations' parameters: `attach`, or else
// `browser`, `browser_flag`, `window` and `viewport`.
using Options = Json;

struct Started {
  Link link;
  Path log;  // of a browser that we started
};

// A browser that we start has a profile of its own, talks over a private socket, and ends with the link. This forks, so
// call it before starting threads.
Result<Started> start_or_attach(const Options& options);

}  // namespace gpuwhy::browser
