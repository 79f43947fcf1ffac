#pragma once

// Puts the user's shaders in the place of captured ones, in a copy of the capture.

#include "edit/shader_choice.h"

namespace gpuwhy::edit {

struct ReplacementRequest {
  std::string shader;  // as for choose_shader
  Path source;
  std::optional<std::string> function;  // the entry point in HLSL
};

struct Replacement {
  ShaderChoice old;
  Bytes code;
  Path source;
  Json report;  // for the user
};
using Replacements = std::vector<Replacement>;

// Compiles each, and refuses one that its pipelines' layouts cannot serve. It changes nothing.
Result<Replacements> prepare(const capture::Capture& capture, std::span<const ReplacementRequest> requests);
// Equal only for replacements that give the same capture.
std::string identity_of(const Replacements& replacements);

// The summary of the copy lists them under "replaced". `shown` is its name for errors.
Result<void> write_replaced(const capture::Capture& capture, const Replacements& replacements, const Path& copy,
                            const Path& shown);
// Opens such a copy, which has no name and so lasts only while it is open. With no replacements, opens the file itself.
Result<capture::Capture> open_replaced(const Path& file, const Replacements& replacements);

}  // namespace gpuwhy::edit
