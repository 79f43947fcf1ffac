#include "cli/reference.h"

#include "base/text.h"
#include "ops/table.h"

namespace gpuwhy::cli {
namespace {

using namespace ops;

constexpr std::string_view preface = R"(# Commands

`make docs` writes this page from the table of operations in `src/ops`.

- Every command prints text for people, or with `--json` one JSON object. There, NaN and the infinities are the strings
  `"nan"`, `"inf"` and `"-inf"`.
- The exit status is 0 for an answer, 1 when a check that was asked for failed, and 2 for bad input or when there is no
  answer. With 2, one line on stderr names the cause and the next step.
- Lists give their `total`. As text they stop at 1,000 items unless `--limit` says otherwise; as JSON they are whole.
- A value at an event is the value just after it. For a marker or a submit, that is after the last event that it holds.
- An answer from replay repeats what the capture lacks, if anything: on stderr, and as `capture_lacks[]`.
- The machine's own Vulkan driver is used, and `VK_DRIVER_FILES` is honoured. The bundled software GPU serves when there
  is no other.
)";

std::string usage_of(const Param& param) {
  if (param.type == Type::command) return std::format("-- {} [ARGUMENTS]", param.value);
  if (param.positional) return std::string(param.value);
  const std::string flag = param.letter != 0 ? std::format("-{}", param.letter) : param.spelling();
  return param.type == Type::flag ? flag : std::format("{} {}", flag, param.value);
}

std::string table_cell(std::string_view text) {
  std::string cell;
  for (const char letter : text) cell += letter == '|' ? "\\|" : std::string(1, letter);
  return cell;
}

}  // namespace

std::string help_of(const Param& param) {
  return param.choices.empty() ? std::string(param.help)
                               : std::format("{}: {}", param.help, joined(param.choices, ", "));
}

std::string reference() {
  std::string page(preface);
  page += "\n| command | does |\n| --- | --- |\n";
  for (const Operation& operation : table())
    page += std::format("| [`{0}`](#{0}) | {1} |\n", operation.name, operation.summary);
  for (const Operation& operation : table()) {
    std::string usage;
    std::string rows;
    for (const Param& param : operation.params) {
      if (param.required) usage += " " + usage_of(param);
      rows += std::format("| `{}` | {} |\n", table_cell(usage_of(param)), table_cell(help_of(param)));
    }
    page += std::format("\n## {0}\n\n    gpuwhy {0}{1}\n\n{2}.{3}{4}\n", operation.name, usage, operation.summary,
                        operation.details.empty() ? "" : " ", operation.details);
    if (!rows.empty()) page += "\n| argument | meaning |\n| --- | --- |\n" + rows;
    page += std::format("\nJSON: {}.\n", operation.returns);
  }
  return page;
}

}  // namespace gpuwhy::cli
