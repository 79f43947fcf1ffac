#include "cli/reference.h"

#include "base/text.h"
#include "ops/table.h"
#include "web/view.h"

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

constexpr std::string_view manual_start = R"(.TH GPUWHY 1
.SH NAME
gpuwhy \- GPU frame debugger, profiler and crash analyser
.SH SYNOPSIS
.B gpuwhy
.I COMMAND
.RI [ ARGUMENTS ]
.RB [ \-\-json ]
.SH DESCRIPTION
Captures a frame of an unchanged Vulkan program, replays it without a window, and says why a pixel is wrong, why the
frame is slow, or why the GPU crashed. If something does not start, run
.BR "gpuwhy doctor" .
.SH EXAMPLES
.nf
gpuwhy capture \-o f.gpuwhy \-\-frame 10 \-\- gpuwhy\-demo
gpuwhy explain f.gpuwhy 260,430
gpuwhy view f.gpuwhy
.fi
.SH EXIT STATUS
0 for an answer, 1 when a check that was asked for failed, and 2 for bad input or when there is no answer.
.SH FILES
The guides, and the JSON keys of each command, are in share/doc/gpuwhy beside bin.
.SH COMMANDS
)";

// `\&` keeps a line that opens with a dot from being a request.
std::string roff_line(std::string_view text) {
  return "\\&" + replaced(replaced(replaced(text, "\\", "\\e"), "-", "\\-"), "`", "") + "\n";
}

std::string required_usage(const Operation& operation) {
  std::string usage;
  for (const Param& param : operation.params) {
    if (param.required) usage += " " + usage_of(param);
  }
  return usage;
}

}  // namespace

const Operations& verbs() {
  static const Operations all = [] {
    Operations made = table();
    made.insert(std::ranges::find(made, "report", &Operation::name), web::view_command());
    return made;
  }();
  return all;
}

std::string help_of(const Param& param) {
  return param.choices.empty() ? std::string(param.help)
                               : std::format("{}: {}", param.help, joined(param.choices, ", "));
}

std::string reference() {
  std::string page(preface);
  page += "\n| command | does |\n| --- | --- |\n";
  for (const Operation& operation : verbs())
    page += std::format("| [`{0}`](#{0}) | {1} |\n", operation.name, operation.summary);
  for (const Operation& operation : verbs()) {
    const std::string usage = required_usage(operation);
    std::string rows;
    for (const Param& param : operation.params) {
      rows += std::format("| `{}` | {} |\n", table_cell(usage_of(param)), table_cell(help_of(param)));
    }
    page += std::format("\n## {0}\n\n    gpuwhy {0}{1}\n\n{2}.{3}{4}\n", operation.name, usage, operation.summary,
                        operation.details.empty() ? "" : " ", operation.details);
    if (!rows.empty()) page += "\n| argument | meaning |\n| --- | --- |\n" + rows;
    page += std::format("\nJSON: {}.\n", operation.returns);
  }
  return page;
}

std::string manual_page(std::span<const Extra> extras) {
  std::string page(manual_start);
  for (const Operation& operation : verbs()) {
    page += ".SS " + roff_line(std::format("gpuwhy {}{}", operation.name, required_usage(operation)));
    page += roff_line(std::format("{}. {}", operation.summary, operation.details));
    for (const Param& param : operation.params)
      page += ".TP\n.B " + roff_line(usage_of(param)) + roff_line(help_of(param));
  }
  for (const Extra& extra : extras) {
    if (!extra.summary.empty())
      page += ".SS " + roff_line(std::format("gpuwhy {}", extra.name)) + roff_line(std::format("{}.", extra.summary));
  }
  return page;
}

}  // namespace gpuwhy::cli
