#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <iostream>

#include "cli/command_line.h"
#include "cli/completion.h"
#include "cli/pixtool/pixtool.h"
#include "cli/reference.h"
#include "cli/render.h"
#include "cli/rgd.h"
#include "cli/stepper.h"
#include "cli/top/top.h"
#include "mcp/server.h"
#include "ops/table.h"
#include "web/view.h"

namespace gpuwhy::cli {
namespace {

constexpr int check_failed = 1;
constexpr int no_answer = 2;
constexpr int64_t longest_text_list = 1000;
constexpr int64_t longest_text_ranking = 20;

Result<void> print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return {};
  return write_failure("the standard output", errno);
}

void tell(std::string_view line) {
  // Long work sends empty lines, only to show that it is alive.
  if (line.empty()) return;
  std::fputs(std::format("gpuwhy: {}\n", printable(line)).c_str(), stderr);
}

bool is_coloured() {
  return isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
}

Result<int> print_answer(const Result<std::string>& text) {
  return text.and_then(print).transform([] { return 0; });
}

Result<int> run_completion(const std::vector<std::string>& words);
Result<void> print_manual();

constexpr auto extras = std::to_array<Extra>({
    {"mcp", "Serve every command as a tool of the Model Context Protocol, on stdio", mcp::serve},
    {"rgd", "Read a crash dump with the flags, sections and JSON keys of Radeon GPU Detective", nullptr,
     [](const std::vector<std::string>& words) { return print_answer(run_rgd(words)); }},
    {"pixtool", "Capture, list events and save targets with the chained verbs of PIX's pixtool", nullptr,
     [](const std::vector<std::string>& words) { return run_pixtool(words, {print, tell, is_coloured()}); }},
    {"completion", "Print the script that completes these commands in bash, zsh or fish", nullptr, run_completion},
    {"reference", "", [] { return print(reference()); }},
    {"manual", "", print_manual},
});

Result<int> run_completion(const std::vector<std::string>& words) {
  return print_answer(completion_script(words.size() == 1 ? words[0] : "", extras));
}

Result<void> print_manual() {
  return print(manual_page(extras));
}

Result<int> invoke(Invocation invocation) {
  const ops::Operation& operation = *invocation.operation;
  Json& arguments = invocation.arguments;
  if (operation.name == web::view_command().name) {
    TRY(web::view(arguments, {.progress = tell}, [&](const std::string& address) {
      return print((invocation.json ? json_text({{"url", address}}) : address) + "\n");
    }));
    return 0;
  }
  const bool lists = std::ranges::contains(operation.params, "limit", &ops::Param::name);
  const bool ranks = std::ranges::contains(operation.params, "top", &ops::Param::name);
  if (lists && !invocation.json && !arguments.contains("csv") && !arguments.contains("top"))
    arguments.emplace("limit", ranks ? longest_text_ranking : longest_text_list);

  const ops::Front front{.progress = tell, .owns_stdout = invocation.json};
  ops::Answer answer = TRY(operation.name == "top" && !invocation.json ? run_top(operation, arguments, front, print)
                                                                       : ops::run(operation, arguments, front));
  const bool coloured = is_coloured();
  if (invocation.json) {
    TRY(print(json_text(answer.data).append("\n")));
  } else if (arguments.contains("step")) {
    TRY(step_through(std::move(answer.data), std::cin, coloured, print));
  } else {
    Text text(coloured);
    render(operation.name, std::move(answer.data), text);
    TRY(print(text.str()));
  }
  return answer.failed && answer.status == 0 ? check_failed : answer.status;
}

Result<int> run(std::vector<std::string> words) try {
  Command command = TRY(parse_command_line(std::move(words), extras));
  if (auto* invocation = std::get_if<Invocation>(&command)) return invoke(std::move(*invocation));
  if (const auto* foreign = std::get_if<Foreign>(&command)) return foreign->extra->run_with(foreign->words);
  const auto* help = std::get_if<Help>(&command);
  TRY(help != nullptr ? print(help->text) : std::get<const Extra*>(command)->run());
  return 0;
} catch (const std::bad_alloc&) {
  return fail("there is not enough memory for the answer; ask for less of it with --limit");
} catch (const Json::exception& error) {
  return fail("the file holds something unexpected ({}); copy it again from its source, or capture again",
              error.what());
}

}  // namespace
}  // namespace gpuwhy::cli

int main(int count, char** words) {
  // A limit on file size is then an error like a full disk. Unlike SIG_IGN, a handler is not handed down to programs.
  std::signal(SIGXFSZ, [](int) {});
  const gpuwhy::Result<int> status = gpuwhy::cli::run({words + 1, words + count});
  if (!status) gpuwhy::cli::tell(status.error().message);
  return status.value_or(gpuwhy::cli::no_answer);
}
