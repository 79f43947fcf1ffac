// Runs every check on every capture.

#include <chrono>
#include <set>

#include "base/text.h"
#include "ops/checks/check.h"
#include "ops/device_job.h"
#include "ops/recordings/recordings.h"
#include "ops/replayed_timings.h"
#include "ops/table.h"

namespace gpuwhy::ops {
namespace checks {
namespace {

constexpr int no_answer = 2;

void add_result(Json& counts, std::string_view result) {
  for (const char* key : {"checks", "passed", "failed", "errors"}) {
    const bool is_one = std::string_view(key).starts_with(result) || std::string_view(key) == "checks";
    counts[key] = counts.value(key, 0) + (is_one ? 1 : 0);
  }
}

std::string_view worst_in(const Json& counts) {
  return counts.at("errors") > 0 ? "error" : counts.at("failed") > 0 ? "failed" : "passed";
}

// One damaged file must not hide the others' results.
Result<Verdict> guarded(const std::function<Result<Verdict>()>& work) try {
  return work();
} catch (const std::bad_alloc&) {
  return fail("there is not enough memory for this check; free some, and run it again");
} catch (const Json::exception& error) {
  return fail("the file holds something unexpected ({}); copy it again from its source, or capture again",
              error.what());
}

Result<Json> check_file(const Request& request, const Checks& all, const std::string& file, Json& totals) {
  // Each check would repeat what the capture lacks.
  std::set<std::string> told;
  const Front front{.progress = [&](std::string_view line) {
    if (told.emplace(line).second) request.front.progress(std::format("{}: {}", file, line));
  }};
  // Opened once, so that a file which takes long to refuse does so once.
  Subject subject{file, request.args, front};
  const Result<Verdict> opened = guarded([&]() -> Result<Verdict> {
    subject.summary = TRY(subject.ask("info", Json::object()));
    if (const auto source = import::recognise_export(file).value_or(std::nullopt)) subject.exporter = source->tool;
    return Verdict{};
  });
  Json results = Json::array();
  Json counts = Json::object();
  double all_seconds = 0;
  for (const Check& check : all) {
    const auto start = std::chrono::steady_clock::now();
    const Result<Verdict> verdict = opened ? guarded([&] { return check.run(subject); }) : opened;
    // Long work turns Ctrl-C into an error, which is meant for all the files.
    if (!verdict && verdict.error().message.starts_with("interrupted")) return std::unexpected(verdict.error());
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const std::string_view result = !verdict ? "error" : verdict->passed ? "passed" : "failed";
    results.push_back({{"kind", check.kind},
                       {"check", check.name},
                       {"result", result},
                       {"message", verdict ? verdict->message : verdict.error().message},
                       {"found", verdict ? verdict->found : Json()},
                       {"seconds", seconds}});
    add_result(counts, result);
    add_result(totals, result);
    all_seconds += seconds;
  }
  return Json{{"file", file},
              {"result", worst_in(counts)},
              {"counts", counts},
              {"seconds", all_seconds},
              {"checks", std::move(results)}};
}

// `--junit *.gpuwhy`, with the report's name forgotten, would replace the first capture.
Result<void> check_report_path(const Path& report) {
  const Result<File> existing = File::open(report);
  Bytes head(64);
  head.resize(existing ? existing->read_at(0, head).value_or(0) : 0);
  if (!trimmed(as_text(head)).empty() && !as_text(head).contains("<?xml") && !as_text(head).contains("<testsuite"))
    return fail("--junit would overwrite {}, which is no XML report; name another file", report.string());
  return TemporaryFolder::beside(report).transform([](const TemporaryFolder&) {});
}

Result<Answer> assert_all(const Request& request) {
  const Args& args = request.args;
  TRY(args.at_most_one({"event", "marker", "frame"}));
  Checks all = TRY(picture_checks(args));
  std::ranges::move(TRY(frame_checks(args)), std::back_inserter(all));
  if (all.empty())
    return fail("no check is given; give --pixel, --image, --count, --budget-ms, --no-validation-errors or --sql");
  const std::optional<std::string> report = args.text("junit");
  if (report) TRY(check_report_path(*report));

  Json files = Json::array();
  Json counts = Json::object();
  for (const std::string& file : args.texts("files")) files.push_back(TRY(check_file(request, all, file, counts)));
  const std::string_view result = worst_in(counts);
  Answer answer{{{"passed", result == "passed"}, {"result", result}, {"counts", counts}, {"files", std::move(files)}},
                result != "passed",
                result == "error" ? no_answer : 0};
  for (const Json& file : answer.data["files"]) {
    const Json& checks = file.at("checks");
    const auto first = std::ranges::find_if(checks, [](const Json& one) { return one.at("result") == "error"; });
    if (first == checks.end()) continue;
    request.front.progress(std::format("{} of {} checks could not be run, the first on {}: {}",
                                       counts.value("errors", 0), counts.value("checks", 0), file.value("file", ""),
                                       first->value("message", "")));
    break;
  }
  if (report) TRY(write_file(*report, text_bytes(junit_report(answer.data))));
  return answer;
}

}  // namespace

Result<Json> Subject::ask(std::string_view verb, Json arguments, const Params& shared) const {
  const Operation& operation = *find_operation(verb);
  // Of a trace, every check is about the one frame that is chosen.
  arguments["file"] = with_chosen_frame(file, args.integer("frame"));
  for (const Param& param : operation.needs == Needs::device ? shared + device_params() : shared) {
    if (args.has(param.name)) arguments[param.name] = args.values()[param.name];
  }
  return TRY(run(operation, arguments, front)).data;
}

Result<int64_t> Subject::ask_number(const std::string& query) const {
  return TRY(ask("sql", {{"query", query}})).at("rows").at(0).front().get<int64_t>();
}

}  // namespace checks

Operations assert_operations() {
  Params where = checks::picture_params();
  for (Param& param : where) {
    if (param.name == "marker") param.help = "the picture after this marker's last draw, and its counts and time";
    if (param.name == "frame") param.help = "this frame's picture, counts and time, by the program's count";
  }
  return {
      {.name = "assert",
       .summary = "Check pixels, pictures, counts, time and validity of captures, for CI",
       .details = "Every check runs on every capture. The exit status is 0 if all pass, 2 if any could not be run, and "
                  "otherwise 1. A check whose data the file lacks cannot be run.",
       .returns = "`passed`, `result` (the worst: `passed`, `failed` or `error`), `counts` (`checks`, `passed`, "
                  "`failed`, `errors`), `files[]` with `file`, `result`, `counts`, `seconds` and `checks[]` (`kind`, "
                  "`check`, `result`, `message`, `found`, `seconds`)",
       .params =
           Params{
               {"files", Type::texts, "FILE", "the captures to check", true, true},
               {"pixel", Type::texts, "X,Y=VALUE", "this pixel holds R[,G,B,A], as `pixel` gives them, or #RRGGBB"},
               {"image", Type::texts, "FILE", "the picture equals this PNG or EXR; {} stands for the capture's stem"},
               {"tolerance", Type::text, "AMOUNT", "how far a channel may be off, such as 0.01 or 2/255"},
               {"max_pixels", Type::text, "N|N%", "how many pixels may be further off than that (default: 0)"},
               {"range", Type::text, "A,B", "the values that are black and white in the PNG, as for `image`"},
               {"screenshot", Type::flag, "", "compare --image with the program's own picture, without replay"},
               {"count", Type::texts, "CONDITION", "a count of `info` meets this, such as 'draws<=100'"},
               {"budget_ms", Type::number, "MS", "the GPU takes no longer than this for any frame"},
               measuring_params()[1],
               {"no_validation_errors", Type::flag, "", "`validate` finds no error"},
               {"checks", Type::text, "LIST", "its checks: some of core,sync,gpu,best-practices, or all"},
               {"sql", Type::texts, "QUERY", "this query gives true (1) in every row, and at least one row"},
               {"junit", Type::path, "FILE", "also write the results as JUnit XML"}} +
           where + device_params(),
       .handler = checks::assert_all},
  };
}

}  // namespace gpuwhy::ops
