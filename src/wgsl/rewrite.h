#pragma once

// Changes to a module that keep its meaning, and each statement on its line.

#include <string>

#include "base/result.h"

namespace gpuwhy::wgsl {

// For wgpu's compiler, without the directives and attributes that only browsers know, and with plain textures for
// external ones. That compiler keeps the names of variables but not of values, so with `keep_names` each `let` that can
// be becomes a `var`.
std::string for_replay(std::string_view source, bool keep_names);

// `replacement`, with each entry point mentioning all that it does in `original`, so that an automatic layout stays as
// it was. Fails if the layout cannot.
Result<std::string> with_same_bindings(std::string_view original, std::string_view replacement);

}  // namespace gpuwhy::wgsl
