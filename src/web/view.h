#pragma once

// The front that serves the viewer.

#include "ops/operation.h"

namespace gpuwhy::web {

// Its name, parameters and help. It has no handler, since it gives no answer.
const ops::Operation& view_command();

// Serves until it is interrupted. `announce` gets the address.
Result<void> view(const Json& arguments, const ops::Front& front,
                  const std::function<Result<void>(const std::string& address)>& announce);

}  // namespace gpuwhy::web
