#pragma once

// A shader that the user has written: GLSL, HLSL, SPIR-V, or SPIR-V's text.

#include <optional>

#include "base/file.h"

namespace gpuwhy::edit {

// The place that the shader is to take.
struct Wanted {
  std::string stage;  // as spirv::EntryPoint spells it
  std::string entry_point;
  uint32_t spirv_version = 0;  // of the shader that is there
  uint32_t vulkan_minor = 0;
};

class Source {
 public:
  static Result<Source> read(const Path& path);

  // The stage that its entry points or its file's name give, or empty.
  [[nodiscard]] const std::string& stage() const { return stage_; }
  // Valid SPIR-V with that entry point, or the compiler's message. `function` is the entry point in the source.
  [[nodiscard]] Result<Bytes> compile(const Wanted& wanted, const std::optional<std::string>& function) const;

 private:
  enum class Language : uint8_t { glsl, hlsl, spirv, assembly };

  Source(Path path, Bytes bytes) : path_(std::move(path)), bytes_(std::move(bytes)) {}

  [[nodiscard]] Result<Bytes> run_glslang(const Wanted& wanted, const std::optional<std::string>& function,
                                          bool optimised) const;

  Path path_;
  Bytes bytes_;
  Language language_ = Language::glsl;
  std::string stage_;
};

}  // namespace gpuwhy::edit
