#include "cli/rgd.h"

#include "cli/command_line.h"
#include "cli/render_crash.h"
#include "ops/table.h"

namespace gpuwhy::cli {
namespace {

// With the parameter of `crash` that each stands for.
constexpr auto rgd_flags = std::to_array<ForeignOption>({
    {"-p,--parse", "file", "FILE", "the dump to read"},
    {"-o,--output", "output", "FILE", "write the text report there"},
    {"-j,--json", "json", "FILE", "write the JSON report there"},
    {"--compact-json", "compact", "", "on one line"},
    {"--expand-markers", "expand_markers", "", "show the whole tree"},
    {"--marker-src", "marker_src", "", "say who made each marker"},
    {"--va-timeline", "va_timeline", "", "list all that happened at the faulting address"},
    {"--all-resources", "all_resources", "", "list every resource"},
    {"--implicit-res", "implicit_resources", "", "list heaps and allocations too"},
    {"--internal-barriers", "internal_barriers", "", "show the driver's own barriers"},
    {"--extended-sysinfo", "host", "", "show the host's name and processes"},
    {"--verbose,-e,--extended-output,--raw-time", "", "", "accepted, with no effect"},
    {"--all-disassembly,--full-source,--save-code-objects,--raw-gpr-data,--raw-data", "unread", "",
     "accepted, but machine code and wave data are not read"},
    {"--pdb-path", "unread", "DIR", "likewise"},
});

}  // namespace

Result<std::string> run_rgd(std::vector<std::string> words) {
  std::variant<Json, Help> parsed = TRY(parse_foreign(
      "rgd", "Reads a crash dump as Radeon GPU Detective's command line does.", rgd_flags, std::move(words)));
  if (const auto* help = std::get_if<Help>(&parsed)) return help->text;
  Json& arguments = std::get<Json>(parsed);
  const auto take = [&](const char* key) {
    const Json value = arguments.value(key, Json());
    arguments.erase(key);
    return value;
  };
  const Json text_path = take("output");
  const Json json_path = take("json");
  const bool compact = !take("compact").is_null();
  const bool wants_unread = !take("unread").is_null();
  take("");
  if (!arguments.contains("file")) return fail("no dump is given; name it with --parse FILE");
  for (const Json& path : {text_path, json_path}) {
    std::error_code ignored;
    if (path.is_string() &&
        equivalent(Path(path.get<std::string>()), Path(arguments["file"].get<std::string>()), ignored))
      return fail("{} is the dump itself; write the report to another file", path.get<std::string>());
  }

  Json report = TRY(ops::run(*ops::find_operation("crash"), arguments, {})).data;
  if (wants_unread) report["notes"].push_back("Disassembly, shader source and wave data are not read.");
  if (json_path.is_string())
    TRY(write_file(json_path.get<std::string>(), text_bytes(json_text(rgd_json(report), compact ? -1 : 4) + '\n')));
  Text text(false);
  render_crash(report, Headings::rgd, text);
  if (text_path.is_string()) TRY(write_file(text_path.get<std::string>(), text_bytes(text.str())));
  return text_path.is_null() && json_path.is_null() ? text.str() : "";
}

}  // namespace gpuwhy::cli
