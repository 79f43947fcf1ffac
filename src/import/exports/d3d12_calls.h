#pragma once

// The Direct3D 12 methods that an event list may name. Only by this list can an empty marker be told from a call.

#include "capture/exported.h"

namespace gpuwhy::import {

struct D3d12Call {
  enum class Trait : uint8_t {
    none,
    graphics,  // it binds something for draws
    compute,   // or for dispatches
    targets,   // it changes the render targets
    holds,     // other calls may be its children
    indirect,  // likewise, and without them it is a draw or a dispatch
    waits,
  };

  capture::Kind kind;
  Trait trait = Trait::none;
};

std::optional<D3d12Call> d3d12_call(std::string_view method);

// The PIX window's `Key:value, Key:{...}` as the text of a JSON object.
std::string arguments_as_json(std::string_view text);

}  // namespace gpuwhy::import
