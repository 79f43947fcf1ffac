#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "cli/reference.h"

namespace gpuwhy::cli {
namespace {

using namespace ops;

// Values stay text here. The operation checks them, in the same words for every front.
void declare(CLI::App& verb, const Param& param, Json& arguments) {
  const std::string key(param.name);
  std::string name = param.spelling();
  if (param.letter != 0) name = std::format("-{},{}", param.letter, name);
  if (param.type == Type::flag) {
    verb.add_flag_callback(name, [&arguments, key] { arguments[key] = true; }, help_of(param));
    return;
  }
  const bool several = param.type == Type::texts || param.type == Type::command;
  const bool positional = param.positional || param.type == Type::command;
  if (positional) std::ranges::replace_if(name, [](char letter) { return letter == '|' || letter == ','; }, '_');
  const auto take = [&arguments, key, several](const CLI::results_t& words) {
    arguments[key] = several ? Json(words) : Json(words.back());
    return true;
  };
  CLI::Option* option =
      verb.add_option(name, take, help_of(param))->type_name(positional ? "" : std::string(param.value));
  if (param.type == Type::texts) option->take_all();
  if (param.type == Type::texts && positional) option->expected(1, -1)->allow_extra_args();
  if (param.type == Type::command) option->expected(0, -1)->allow_extra_args();
}

// Gives the help or the version, if that is what was asked for.
Result<std::optional<Help>> parse_words(CLI::App& app, const std::string& name, std::vector<std::string> words) try {
  std::ranges::reverse(words);
  app.parse(words);
  return std::nullopt;
} catch (const CLI::Success& request) {
  std::ostringstream text;
  app.exit(request, text);
  return Help{text.str()};
} catch (const CLI::ParseError& error) {
  return fail("{}; see `gpuwhy {}--help`", error.what(), name.empty() ? "" : name + " ");
}

}  // namespace

Result<std::variant<Json, Help>> parse_foreign(std::string_view name, std::string_view summary,
                                               std::span<const ForeignOption> options, std::vector<std::string> words) {
  CLI::App app{std::string(summary), std::format("gpuwhy {}", name)};
  app.set_version_flag("-v,--version", "gpuwhy " GPUWHY_VERSION);
  Json given = Json::object();
  for (const ForeignOption& option : options) {
    const std::string names(option.names);
    const std::string help(option.help);
    if (option.value.empty()) {
      app.add_flag_callback(names, [&] { given[option.key] = true; }, help);
    } else {
      const auto take = [&](const CLI::results_t& values) {
        given[option.key] = values.back();
        return true;
      };
      app.add_option(names, take, help)->type_name(std::string(option.value))->take_last();
    }
  }
  if (std::optional<Help> help = TRY(parse_words(app, std::string(name), std::move(words)))) return *std::move(help);
  return given;
}

Result<Command> parse_command_line(std::vector<std::string> words, std::span<const Extra> extras) {
  CLI::App app("Captures a frame of a GPU program, replays it, and looks inside it.", "gpuwhy");
  app.set_version_flag("--version", "gpuwhy " GPUWHY_VERSION);
  app.require_subcommand(0, 1);
  app.footer("`gpuwhy COMMAND --help` explains one command.");
  Invocation invocation{nullptr, Json::object(), false};
  app.add_flag("--json", invocation.json)->group("");
  for (const Operation& operation : verbs()) {
    CLI::App& verb = *app.add_subcommand(std::string(operation.name), std::string(operation.summary));
    verb.footer(std::string(operation.details));
    for (const Param& param : operation.params) declare(verb, param, invocation.arguments);
    verb.add_flag("--json", invocation.json, "print one JSON object");
  }
  for (const Extra& extra : extras) {
    CLI::App& verb = *app.add_subcommand(std::string(extra.name), std::string(extra.summary));
    if (extra.summary.empty()) verb.group("");
  }

  const auto first = std::ranges::find_if(words, [](const std::string& word) { return !word.starts_with('-'); });
  const std::string name = first != words.end() ? *first : "";
  if (const auto verb = std::ranges::find(verbs(), name, &Operation::name); verb != verbs().end())
    invocation.operation = &*verb;
  const auto extra = std::ranges::find(extras, name, &Extra::name);
  if (name == "help") return Help{app.help()};
  if (extra != extras.end() && extra->run == nullptr) return Foreign{&*extra, {first + 1, words.end()}};
  if (!name.empty() && invocation.operation == nullptr && extra == extras.end()) {
    return fail("there is no command `{}`; `gpuwhy --help` lists them", name);
  }
  // The program's own words are never ours to parse.
  const auto dashes = std::ranges::find(words, "--");
  if (invocation.operation != nullptr && dashes != words.end()) {
    const auto command = std::ranges::find(invocation.operation->params, Type::command, &Param::type);
    if (command != invocation.operation->params.end()) {
      invocation.arguments[command->name] = std::vector(dashes + 1, words.end());
      app.get_subcommand(name)->get_option(std::string(command->value))->check([](const std::string& word) {
        return "`" + word + "` stands before the `--`";
      });
      words.erase(dashes, words.end());
    }
  }

  if (std::optional<Help> help = TRY(parse_words(app, name, std::move(words)))) return *std::move(help);
  if (invocation.operation != nullptr) return invocation;
  if (extra != extras.end()) return &*extra;
  return Help{app.help()};
}

}  // namespace gpuwhy::cli
