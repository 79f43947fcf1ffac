#pragma once

// Which of a capture's shaders a user means.

#include "analysis/bound_state.h"

namespace gpuwhy::edit {

// Stages of pipelines, or shader objects, that all have the same kind, entry point and code.
struct ShaderChoice {
  [[nodiscard]] bool has(const analysis::Stage& stage) const;

  std::vector<analysis::Stage> stages;  // without their interfaces
  Bytes code;
  std::set<vulkan::ObjectId> programs;       // the pipelines and shader objects that run any of them
  std::set<vulkan::ObjectId> whole_modules;  // those that serve no other stage
};

// `name` is the id or name of a module, a shader object or a pipeline, perhaps with ":STAGE" or ":ENTRY_POINT".
// `likely_stage` decides where that leaves several.
Result<ShaderChoice> choose_shader(analysis::Catalog& catalog, const std::string& name, std::string_view likely_stage);

// Of a pipeline or a shader object.
Result<const analysis::Program*> program_of(analysis::Catalog& catalog, vulkan::ObjectId id, bool reflected);
Result<Bytes> code_of(analysis::Catalog& catalog, const analysis::Stage& stage);

}  // namespace gpuwhy::edit
