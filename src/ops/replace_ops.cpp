// Other shaders in a capture, for good or for one command.

#include "base/interrupt.h"
#include "launch/manifests.h"
#include "ops/replacements.h"
#include "ops/table.h"
#include "ops/workspace.h"

namespace gpuwhy::ops {

// Either side may hold a "=" of its own.
Result<edit::ReplacementRequest> replacement_request_in(const std::string& text) {
  size_t split = text.find('=');
  if (split == std::string::npos || split == 0 || split + 1 == text.size())
    return fail("--replace cannot be `{}`; give SHADER=SOURCE, such as 12=sky.frag", text);
  for (size_t at = split; at != std::string::npos; at = text.find('=', at + 1)) {
    if (!launch::is_file(text.substr(at + 1))) continue;
    split = at;
    break;
  }
  return edit::ReplacementRequest{text.substr(0, split), text.substr(split + 1)};
}

namespace {

Result<Answer> replace(const Request& request) {
  const Args& args = request.args;
  const capture::Capture& capture = request.workspace->capture();
  const Path output = args.text("output").value_or("");
  const edit::ReplacementRequest wanted{args.text("shader").value_or(""), args.text("source").value_or(""),
                                        args.text("entry")};
  for (const Path& input : {capture.path(), wanted.source}) {
    if (launch::same_file(output, input))
      return fail("{} is an input, which `replace` never changes; give -o another name", output.string());
  }
  const edit::Replacements replacements = TRY(edit::prepare(capture, {&wanted, 1}));

  const InterruptGuard guard;
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(output));
  const Path draft = folder.path() / "capture";
  TRY(edit::write_replaced(capture, replacements, draft, output));
  TRY(InterruptGuard::check());
  TRY(replace_file(draft, output));
  Json answer{{"file", output.string()}};
  answer.update(replacements.front().report);
  return Answer{std::move(answer)};
}

}  // namespace

Result<edit::Replacements> replacements_in(const Args& args) {
  std::vector<edit::ReplacementRequest> requests;
  for (const std::string& text : args.texts("replace")) requests.push_back(TRY(replacement_request_in(text)));
  if (requests.empty()) return edit::Replacements();
  return edit::prepare(TRY(capture::Capture::open(args.text("file").value_or(""))), requests);
}

Result<capture::Capture> open_capture(const Args& args) {
  return edit::open_replaced(args.text("file").value_or(""), TRY(replacements_in(args)));
}

Operations replace_operations() {
  return {
      {.name = "replace",
       .summary = "Write a copy of a capture in which a shader is another",
       .details = "A module is replaced wherever it is used, and a pipeline's shader in that pipeline alone. Add "
                  "`:STAGE` or `:ENTRY_POINT` where the source's name does not say which. The source is GLSL, HLSL, "
                  "SPIR-V, or SPIR-V's text as `shader` prints it; for WebGPU it is WGSL. Commands that replay take "
                  "`--replace SHADER=SOURCE` "
                  "to do the same without a file.",
       .returns = "`file`, `stage`, `entry_point`, `source`, `objects[]` (that held the code), `programs` (how many "
                  "pipelines or shader objects changed), `problems[]` (inputs that a stage is no longer given)",
       .needs = Needs::capture,
       .params = {{"shader", Type::text, "ID|NAME", "a shader module, a shader object or a pipeline", true, true},
                  {"source", Type::path, "SOURCE", "the new shader", true, true},
                  {.name = "output",
                   .type = Type::path,
                   .value = "FILE",
                   .help = "the capture to write",
                   .required = true,
                   .letter = 'o'},
                  {"entry", Type::text, "NAME",
                   "the entry point in HLSL (default: the captured one's name, else main)"}},
       .handler = replace},
  };
}

}  // namespace gpuwhy::ops
