#pragma once

#include <map>

#include "cli/text.h"

namespace gpuwhy::cli {

// Shows an operation's answer to a person.
void render(std::string_view verb, Json answer, Text& out);

// The answer is not const, so that a key which an imported or damaged file lacks reads as null. That adds
// the key and moves the object's other members, so a loop over one member must not read another that may be absent.
using Renderers = std::map<std::string_view, void (*)(Json& answer, Text& out)>;

inline bool is_webgpu(const Json& answer) {
  return answer.value("api", Json()) == "WebGPU";
}

}  // namespace gpuwhy::cli
