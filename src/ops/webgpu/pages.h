#pragma once

// The operations on a running browser, and the capture of a page.

#include "ops/operation.h"

namespace gpuwhy::ops::web {

// How a browser is started or found, and what limits a page's capture.
Params browser_params();
Params payload_params();

// For `capture --url`. It writes the file that `output` names.
Result<void> capture_url(const Args& args, const Front& front);

Operations page_operations();

}  // namespace gpuwhy::ops::web
