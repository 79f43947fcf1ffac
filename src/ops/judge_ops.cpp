// How the passes of a frame feed each other, and what in it is wasteful or wrong.

#include "base/text.h"
#include "judge/findings.h"
#include "judge/render_graph.h"
#include "ops/locate.h"
#include "ops/table.h"
#include "ops/workspace.h"

namespace gpuwhy::ops {
namespace {

using namespace judge;

Result<Answer> graph(const Request& request) {
  const Args& args = request.args;
  const capture::Capture& capture = request.workspace->capture();
  TRY(args.at_most_one({"dot", "output"}));
  const std::optional<std::string> path = args.text("output");
  std::error_code ignored;
  if (path && std::filesystem::equivalent(*path, capture.path(), ignored))
    return fail("-o would overwrite the capture itself; name another file");
  if (const std::string suffix = lower_case(Path(path.value_or("")).extension().string());
      suffix == ".png" || suffix == ".svg" || suffix == ".pdf") {
    return fail("graph writes DOT, not pictures; use `gpuwhy graph FILE --dot | dot -T{} -o {}`", suffix.substr(1),
                *path);
  }
  const std::unique_ptr<Survey> survey = TRY(take_survey(capture));
  if (args.has("dot")) return Answer{{{"dot", graph_dot(*survey)}}};
  if (!path) return Answer{graph_json(*survey, page_in(args))};
  TRY(write_file(*path, text_bytes(graph_dot(*survey))));
  return Answer{{{"file", *path}, {"total", survey->works.size()}}};
}

// Each value may be several names with commas between.
Result<RuleSet> rules_in(const Args& args, std::string_view param) {
  RuleSet named{};
  for (const std::string& text : args.texts(param)) {
    for (size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
      end = std::min(text.find(',', begin), text.size());
      const std::string_view name = trimmed(std::string_view(text).substr(begin, end - begin));
      const auto* found = std::ranges::find(rule_names, name);
      if (found == rule_names.end())
        return fail("there is no rule `{}`; choose from {}", name, joined(rule_names, ", "));
      named[found - rule_names.begin()] = true;
    }
  }
  return named;
}

std::optional<Severity> severity_in(const Args& args, std::string_view param) {
  const auto* found = std::ranges::find(severity_names, args.text(param).value_or(""));
  return found != severity_names.end() ? std::optional(static_cast<Severity>(found - severity_names.begin()))
                                       : std::nullopt;
}

Json json_of(Survey& survey, const Finding& finding) {
  Json json;
  json["rule"] = rule_names[std::to_underlying(finding.rule)];
  json["severity"] = severity_names[std::to_underlying(finding.severity)];
  json["certainty"] = finding.confirmed ? "confirmed" : "heuristic";
  json["event"] = finding.events.empty() ? Json() : Json(finding.events[0]);
  json["path"] = finding.path;
  json["pass"] = finding.work != none ? Json(survey.works[finding.work].name) : Json();
  json["why"] = finding.why;
  json["fix"] = finding.fix;
  json["objects"] = Json::array();
  for (const ObjectId id : finding.objects) json["objects"].push_back(survey.catalog.objects.reference(id));
  json["count"] = finding.count;
  json["places"] = finding.places;
  json["events"] = finding.events;
  if (finding.bytes > 0) json["bytes"] = finding.bytes;
  if (finding.line > 0) {
    json["file"] = finding.file;
    json["line"] = finding.line;
  }
  return json;
}

Result<Answer> lint_capture(const Request& request) {
  const Args& args = request.args;
  RuleSet rules = TRY(rules_in(args, "rule"));
  const RuleSet skipped = TRY(rules_in(args, "skip"));
  for (size_t index = 0; index < rules.size(); ++index)
    rules[index] = (rules[index] || !args.has("rule")) && !skipped[index];
  const std::unique_ptr<Survey> survey = TRY(take_survey(request.workspace->capture()));
  // These read SPIR-V, or barriers.
  for (const Rule rule : {Rule::sampling_in_loop, Rule::uniform_work, Rule::wide_barrier})
    rules[std::to_underlying(rule)] &= !survey->is_webgpu;
  Findings findings = TRY(lint(*survey, rules));
  if (args.has("confirmed")) std::erase_if(findings, [](const Finding& one) { return !one.confirmed; });

  Answer answer;
  const capture::Page page = page_in(args);
  const std::optional<Severity> fail_on = severity_in(args, "fail_on");
  std::array<int64_t, severity_names.size()> by_severity{};
  Json list = Json::array();
  for (int64_t index = 0; const Finding& finding : findings) {
    ++by_severity[std::to_underlying(finding.severity)];
    answer.failed |= fail_on && finding.severity <= *fail_on;
    if (index++ >= page.offset && std::ssize(list) < page.limit.value_or(INT64_MAX))
      list.push_back(json_of(*survey, finding));
  }
  answer.data["findings"] = std::move(list);
  answer.data["total"] = findings.size();
  for (size_t index = 0; index < by_severity.size(); ++index)
    answer.data["counts"][severity_names[index]] = by_severity[index];
  answer.data["rules"] = Json::array();
  for (size_t index = 0; index < rules.size(); ++index) {
    if (rules[index]) answer.data["rules"].push_back(rule_names[index]);
  }
  return answer;
}

std::string_view lint_details() {
  static const std::string text = std::format(
      "It needs no GPU. A finding is `confirmed` if the commands alone prove it, and `heuristic` if it rests on a "
      "guess, "
      "such as that no later frame reads a result. Like findings are grouped. The rules are {}.",
      joined(rule_names, ", "));
  return text;
}

}  // namespace

Operations judge_operations() {
  return {
      {.name = "graph",
       .summary = "Show the passes, dispatches and copies, and the resources that go between them",
       .details = "It needs no GPU. Each read names the pass whose result it sees, by mip level, layer and byte range. "
                  "Passes are numbered from 1 here, and one with no marker of its own is named after its targets. DOT "
                  "always has all of the passes.",
       .returns =
           "`passes[]` with `id`, `type` (`render`, `compute`, `copy`, `upload`, `clear` or `present`), `name`, "
           "`path`, `first_event`, `last_event`, `commands`, `needed` (`yes`, `no` or `unknown`), "
           "`uses_addresses`, `reads[]` (`resource`, `name`, `how`, `from`, `certainty`, `discarded`) and "
           "`writes[]` (`resource`, `name`, `how`, `mip`, and `fate`: `read`, `next-frame`, `kept`, `not-stored`, "
           "`overwritten`, `discarded` or `unread`); `edges[]` (`from`, `to`, `resource`, `name`, `how`); "
           "`resources[]`; `total`. With `--dot`, only `dot`",
       .needs = Needs::capture,
       .params = Params{{"dot", Type::flag, "", "give the graph in Graphviz's DOT language"},
                        {.name = "output",
                         .type = Type::path,
                         .value = "FILE",
                         .help = "write the DOT to this file",
                         .letter = 'o'}} +
                 page_params(),
       .handler = graph},
      {.name = "lint",
       .summary = "List what is wrong or wasteful in the frame, gravest first, with a fix for each",
       .details = lint_details(),
       .returns =
           "`findings[]` with `rule`, `severity` (`error`, `warning` or `info`), `certainty`, `event`, `path`, "
           "`pass`, `why`, `fix`, `objects[]`, `count` (of commands or passes at fault), `places` (how many like "
           "findings it stands for), `events[]` (the first ten), and where they apply `bytes`, `file`, `line`; "
           "`total`; `counts` by severity; `rules[]` that were applied",
       .needs = Needs::capture,
       .params = Params{{"rule", Type::texts, "RULE", "only these rules"},
                        {"skip", Type::texts, "RULE", "not these rules"},
                        {"confirmed", Type::flag, "", "leave out the heuristic findings"},
                        {.name = "fail_on",
                         .value = "SEVERITY",
                         .help = "exit with 1 if any finding is this grave, or graver",
                         .choices = {severity_names.begin(), severity_names.end()}}} +
                 page_params(),
       .handler = lint_capture},
  };
}

}  // namespace gpuwhy::ops
