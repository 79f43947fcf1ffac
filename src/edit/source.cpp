#include "edit/source.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "base/tool.h"
#include "launch/installation.h"
#include "launch/manifests.h"
#include "spirv/editing.h"
#include "spirv/module.h"

namespace gpuwhy::edit {
namespace {

constexpr uint64_t largest_source = 64 << 20;
constexpr size_t most_errors_shown = 8;

struct StageName {
  std::string_view stage;
  std::string_view extension;  // which is glslang's name for it too
};

constexpr auto stage_names = std::to_array<StageName>({{"vertex", "vert"},
                                                       {"tess_control", "tesc"},
                                                       {"tess_evaluation", "tese"},
                                                       {"geometry", "geom"},
                                                       {"fragment", "frag"},
                                                       {"compute", "comp"},
                                                       {"task", "task"},
                                                       {"mesh", "mesh"},
                                                       {"raygen", "rgen"},
                                                       {"intersection", "rint"},
                                                       {"any_hit", "rahit"},
                                                       {"closest_hit", "rchit"},
                                                       {"miss", "rmiss"},
                                                       {"callable", "rcall"}});

std::string extension_of(const Path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension.empty() ? "" : extension.substr(1);
}

// Of "sky.frag" or "sky.frag.hlsl".
std::string stage_in_name(const Path& path) {
  for (const Path& name : {path, path.stem()}) {
    const auto* found = std::ranges::find(stage_names, extension_of(name), &StageName::extension);
    if (found != stage_names.end()) return std::string(found->stage);
  }
  return "";
}

std::string only_stage_of(ByteView code) {
  const Result<spirv::Reflection> module = spirv::reflect(code);
  if (!module) return "";
  const std::string& first = module->entry_points.at(0).stage;
  return std::ranges::all_of(module->entry_points, [&](const auto& one) { return one.stage == first; }) ? first : "";
}

// Not beyond 1.2, where glslang begins to write instructions that need features which the program may have left off.
std::vector<std::string> target_for(const Wanted& wanted) {
  if (wanted.vulkan_minor >= 2) return {"--target-env", "vulkan1.2"};
  if (wanted.spirv_version >= spirv::version_1_4) return {"--target-env", "vulkan1.1", "--target-env", "spirv1.4"};
  return {"--target-env", wanted.vulkan_minor == 1 ? "vulkan1.1" : "vulkan1.0"};
}

std::string errors_in(std::string_view output) {
  std::vector<std::string_view> errors;
  for (const auto part : std::views::split(output, '\n')) {
    const std::string_view line = trimmed(std::string_view(part));
    const bool sums_up = line.contains("compilation terminated") || line.contains("No code generated");
    if (lower_case(line).contains("error") && !sums_up && errors.size() < most_errors_shown) errors.push_back(line);
  }
  return errors.empty() ? std::string(trimmed(output)) : joined(errors, " | ");
}

Result<Bytes> read_whole(const Path& path) {
  const File file = TRY(File::open(path));
  const uint64_t size = TRY(file.size());
  if (size == 0 || size > largest_source)
    return fail("{} is {}; give a shader's source or its SPIR-V", path.string(), size == 0 ? "empty" : "over 64 MiB");
  Bytes bytes(size);
  bytes.resize(TRY(file.read_at(0, bytes)));
  return bytes;
}

}  // namespace

Result<Source> Source::read(const Path& path) {
  Source source(path, TRY(read_whole(path)));
  const std::string_view text = as_text(source.bytes_);
  const std::string extension = extension_of(path);
  source.stage_ = stage_in_name(path);
  if (extension == "spv" || text.starts_with(as_text(bytes_of(spv::MagicNumber)))) {
    source.language_ = Language::spirv;
    source.stage_ = only_stage_of(source.bytes_);
  } else if (extension == "slang" || extension == "wgsl") {
    return fail("gpuwhy has no compiler for {}; compile it to SPIR-V, and give that", path.string());
  } else if (extension == "hlsl" || extension == "fx") {
    source.language_ = Language::hlsl;
  } else if (extension == "spvasm" || (text.contains("OpMemoryModel") && text.contains("OpFunctionEnd"))) {
    source.language_ = Language::assembly;
    source.stage_ = only_stage_of(spirv::assemble(text, spirv::version_1_4).value_or(Bytes()));
  } else if (!text.contains("#version") && (text.contains("SV_") || text.contains("numthreads"))) {
    source.language_ = Language::hlsl;
  }
  return source;
}

Result<Bytes> Source::run_glslang(const Wanted& wanted, const std::optional<std::string>& function,
                                  bool optimised) const {
  const auto* stage = std::ranges::find(stage_names, wanted.stage, &StageName::stage);
  if (stage == stage_names.end()) return fail("a {} shader cannot be compiled; give SPIR-V", wanted.stage);
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(temporary_root() / "shader"));
  const Path output = folder.path() / "shader.spv";
  const Path bundle = launch::Installation::find().bundle;
  const bool bundled = !bundle.empty() && launch::is_file(bundle / "bin/glslang");

  std::vector<std::string> command = target_for(wanted);
  command.insert(command.begin(), {bundled ? (bundle / "bin/glslang").string() : "glslang", "-V", "-g", "--quiet", "-S",
                                   std::string(stage->extension), "-o", output.string()});
  const std::string entry =
      function.value_or(as_text(bytes_).contains(wanted.entry_point + "(") ? wanted.entry_point : "main");
  if (language_ == Language::hlsl) {
    command.insert(command.end(), {"-D", "-e", entry});
  } else if (function) {
    return fail("only HLSL has a choice of entry points; leave out --entry");
  }
  if (!optimised) command.emplace_back("-Od");
  // So that no name is taken for a flag.
  command.push_back(path_.native().starts_with('-') ? "./" + path_.string() : path_.string());
  const ToolRun run = TRY(run_tool(command, folder.path()));
  // For HLSL, glslang only warns of this, and makes a shader that does nothing.
  if (run.output.contains("Entry point not found")) {
    return fail("{} has no function {}; name its entry point with `gpuwhy replace --entry`", path_.string(), entry);
  }
  if (!run.ending.clean()) return fail("{} does not compile: {}; correct it", path_.string(), errors_in(run.output));
  return read_whole(output);
}

Result<Bytes> Source::compile(const Wanted& wanted, const std::optional<std::string>& function) const {
  Bytes code = bytes_;
  if (language_ == Language::glsl || language_ == Language::hlsl) {
    // The optimiser drops variables, but some HLSL is valid SPIR-V only after it.
    code = TRY(run_glslang(wanted, function, false));
    if (language_ == Language::hlsl && spirv::fault_in(code, wanted.vulkan_minor))
      code = TRY(run_glslang(wanted, function, true));
  } else if (function) {
    return fail("only HLSL has a choice of entry points; leave out --entry");
  } else if (language_ == Language::assembly) {
    const Result<Bytes> assembled = spirv::assemble(as_text(bytes_), wanted.spirv_version);
    if (!assembled) return fail("{} does not assemble: {}; correct it", path_.string(), assembled.error().message);
    code = *assembled;
  }
  if (const std::optional<std::string> fault = spirv::fault_in(code, wanted.vulkan_minor)) {
    return fail("{} is not valid SPIR-V for Vulkan 1.{}: {}; correct it, or compile it for that version",
                path_.string(), wanted.vulkan_minor, *fault);
  }
  if (auto named = spirv::with_entry_point(TRY(spirv::Binary::parse(code)), wanted.stage, wanted.entry_point))
    return *std::move(named);
  return fail("{} has neither a {} entry point named {} nor just one of that stage; give a module that has",
              path_.string(), wanted.stage, wanted.entry_point);
}

}  // namespace gpuwhy::edit
