#pragma once

// The server's routes. Only this file's source sees the HTTP library.

#include "web/admission.h"
#include "web/desk.h"

namespace gpuwhy::web {

// Listens on loopback, at any free port if `port` is 0, and tells `started` which. It returns after an interrupt, which
// needs an InterruptGuard.
Result<void> serve_http(int port, Admission& admission, Desk& desk, const std::function<Result<void>(int)>& started);

}  // namespace gpuwhy::web
