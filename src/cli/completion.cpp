#include "cli/completion.h"

#include "base/text.h"
#include "cli/reference.h"

namespace gpuwhy::cli {
namespace {

struct CompletedVerb {
  std::string_view name;
  std::string_view summary;
  ops::Params flags;
};
using CompletedVerbs = std::vector<CompletedVerb>;

CompletedVerbs completed_verbs(std::span<const Extra> extras) {
  CompletedVerbs all;
  for (const ops::Operation& operation : verbs()) {
    ops::Params flags{{"json", ops::Type::flag, "", "print one JSON object"}};
    std::ranges::copy_if(operation.params, std::back_inserter(flags),
                         [](const ops::Param& one) { return !one.positional && one.type != ops::Type::command; });
    all.push_back({operation.name, operation.summary, std::move(flags)});
  }
  for (const Extra& extra : extras) {
    if (!extra.summary.empty()) all.push_back({extra.name, extra.summary, {}});
  }
  return all;
}

std::string long_flag(const ops::Param& param) {
  return replaced(param.name, "_", "-");
}

std::string in_single_quotes(std::string_view text) {
  return "'" + replaced(text, "'", "'\\''") + "'";
}

std::string bash_script(const CompletedVerbs& all) {
  std::string names;
  std::string cases;
  for (const CompletedVerb& verb : all) {
    names += std::format(" {}", verb.name);
    std::string flags;
    for (const ops::Param& flag : verb.flags) {
      flags += " --" + long_flag(flag);
      if (!flag.choices.empty())
        cases += std::format("    '{} --{} '*) words='{}' ;;\n", verb.name, long_flag(flag), joined(flag.choices, " "));
    }
    cases += std::format("    '{} '*' -'*) words='--help{}' ;;\n", verb.name, flags);
  }
  return std::format(R"(_gpuwhy() {{
  local words=
  if [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *' -- '* ]]; then return; fi
  if [ "$COMP_CWORD" = 1 ]; then words='--help --version{}'; fi
  case "${{COMP_WORDS[1]}} $3 $2" in
    'completion '*) words='bash zsh fish' ;;
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _gpuwhy gpuwhy
)",
                     names, cases);
}

std::string zsh_script(const CompletedVerbs& all) {
  std::string names;
  std::string cases;
  for (const CompletedVerb& verb : all) {
    names += "    " + in_single_quotes(std::format("{}:{}", verb.name, verb.summary)) + "\n";
    cases += std::format("  {}) _arguments -S", verb.name);
    for (const ops::Param& flag : verb.flags) {
      const std::string values = !flag.choices.empty()          ? std::format(": :({})", joined(flag.choices, " "))
                                 : flag.type == ops::Type::path ? ": :_files"
                                 : flag.type == ops::Type::flag ? ""
                                                                : ": : ";
      const std::string help = replaced(replaced(flag.help, "[", "\\["), "]", "\\]");
      cases += " \\\n    " + in_single_quotes(std::format("*--{}[{}]{}", long_flag(flag), help, values));
    }
    cases += " '*: :_files' ;;\n";
  }
  return std::format(R"(#compdef gpuwhy
if (( CURRENT == 2 )); then
  local -a commands=(
{}  )
  _describe command commands
  return
fi
shift words
(( CURRENT-- ))
case $words[1] in
{}esac
)",
                     names, cases);
}

std::string fish_script(const CompletedVerbs& all) {
  const auto described = [](std::string_view text) { return in_single_quotes(replaced(text, "\\", "\\\\")); };
  std::string script;
  for (const CompletedVerb& verb : all) {
    script +=
        std::format("complete -c gpuwhy -f -n __fish_use_subcommand -a {} -d {}\n", verb.name, described(verb.summary));
    for (const ops::Param& flag : verb.flags) {
      const std::string values = !flag.choices.empty()          ? std::format(" -x -a '{}'", joined(flag.choices, " "))
                                 : flag.type == ops::Type::flag ? ""
                                                                : " -r";
      script += std::format("complete -c gpuwhy -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n", verb.name,
                            long_flag(flag), values, described(flag.help));
    }
  }
  return script;
}

}  // namespace

Result<std::string> completion_script(std::string_view shell, std::span<const Extra> extras) {
  if (shell == "bash") return bash_script(completed_verbs(extras));
  if (shell == "zsh") return zsh_script(completed_verbs(extras));
  if (shell == "fish") return fish_script(completed_verbs(extras));
  return fail("completion needs the name of one shell; give bash, zsh or fish");
}

}  // namespace gpuwhy::cli
