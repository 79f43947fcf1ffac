#include "ops/device_job.h"

#include "base/daemon.h"
#include "base/text.h"
#include "launch/environment.h"
#include "ops/diff_sides.h"
#include "ops/replacements.h"
#include "ops/table.h"
#include "ops/trim_steps.h"
#include "ops/workspace.h"
#include "worker/worker.h"

namespace gpuwhy::ops {
namespace {

constexpr const char* memory_variable = "GPUWHY_MEMORY";
constexpr double default_hang_seconds = 60;
// A driver with its compiler, and our own tables.
constexpr uint64_t overhead_bytes = uint64_t{128} << 20;
constexpr uint64_t least_wanted_for_checkpoints = uint64_t{256} << 20;

// Those that loaders, layers and drivers read. A worker serves only commands that have the same ones as it had.
constexpr auto driver_variables =
    std::to_array<std::string_view>({"VK_", "LD_", "XDG_DATA", "XDG_CONFIG", "GPUWHY_", "MESA_", "GALLI", "LP_", "LVP_",
                                     "DRI_", "AMD_", "RADV_", "ANV_", "INTEL_", "NVK_", "__NV", "__GL", "__VK", "TU_"});

std::string as_cbor(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

const Operation& operation_or_step(std::string_view name) {
  for (const Operation* step : {&comparing_job(), &trim_drafting(), &trim_checking()}) {
    if (step->name == name) return *step;
  }
  return *find_operation(name);
}

class CaptureService : public worker::Service {
 public:
  explicit CaptureService(edit::Replacements replacements) : replacements_(std::move(replacements)) {}

  Result<std::string> run(std::string_view job, uint64_t spare_bytes, const worker::Progress& progress) override {
    const Json sent = Json::from_cbor(job);
    const Operation& operation = operation_or_step(sent[0].get<std::string>());
    const Args args = TRY(Args::check(operation.params, sent[1]));
    // Validation's messages would be counted again by the next, and a trimmed draft is about to be renamed.
    is_last_job_ = args.has("validate") || &operation == &trim_checking();
    if (!workspace_) workspace_.emplace(TRY(edit::open_replaced(args.text("file").value_or(""), replacements_)));
    workspace_->begin_job(spare_bytes, progress);
    Answer answer = TRY(operation.handler({args, Front{.progress = progress}, &*workspace_}));
    return as_cbor(Json::array({std::move(answer.data), answer.failed}));
  }

  [[nodiscard]] uint64_t spare_bytes_used() const override { return workspace_->checkpoint_bytes(); }
  [[nodiscard]] bool is_worth_keeping() const override { return !is_last_job_ && workspace_ && workspace_->is_warm(); }

 private:
  edit::Replacements replacements_;
  std::optional<Workspace> workspace_;
  bool is_last_job_ = false;
};

// Such as 512M, 1.5 GiB or 8gb. A bare number is of MiB.
std::optional<uint64_t> parse_size(std::string_view typed) {
  const std::string text = lower_case(trimmed(typed));
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = parse_number<double>(std::string_view(text).substr(0, end));
  const std::string_view unit = end == text.size() ? "m" : trimmed(std::string_view(text).substr(end));
  const size_t power = std::string_view("bkmgt").find(unit.front());
  const bool known =
      power != std::string_view::npos && (unit.size() == 1 || unit.substr(1) == "b" || unit.substr(1) == "ib");
  if (!number || !known) return std::nullopt;
  return static_cast<uint64_t>(std::min(std::ldexp(*number, 10 * static_cast<int>(power)), 0x1p60));
}

Result<uint64_t> budget_in(const Args& args, const launch::Environment& environment) {
  const std::string text = args.text("memory").value_or(environment.get(memory_variable));
  if (text.empty()) return machine_memory_bytes() / 2;
  if (const std::optional<uint64_t> bytes = parse_size(text)) return *bytes;
  return fail("{} cannot be `{}`; give a size such as 512M or 8G", args.has("memory") ? "--memory" : memory_variable,
              text);
}

uint64_t resource_bytes(const Json& summary) {
  uint64_t sum = 0;
  for (const char* key : {"buffer_bytes", "image_bytes"}) {
    const Json::json_pointer at = Json::json_pointer("/memory") / key;
    if (summary.contains(at) && summary[at].is_number_unsigned())
      sum += std::min(summary[at].get<uint64_t>(), uint64_t{1} << 50);
  }
  return sum;
}

// `printf` changes the shaders of its replay, and `validate` forks, which a process that has a device cannot do.
std::string_view kind_of_worker(const Operation& operation, const Args& args) {
  if (operation.name == "printf" || operation.name == "validate") return operation.name;
  return args.has("validate") ? "validated" : "plain";
}

// The capture of a failing frame is expected to fail again.
Result<void> compare_with_crash(const Operation& operation, const Json& summary, const Result<std::string>& answered,
                                const Front& front) {
  const Json::json_pointer first_event("/crash/events/0");
  if (!summary.contains(first_event)) return {};
  if (answered) {
    if (operation.name == "replay") front.progress("note: the crash that was recorded did not happen again");
    return {};
  }
  const std::string_view cause =
      std::string_view(answered.error().message).substr(0, answered.error().message.find(';'));
  if (!cause.contains("ended by") && !cause.contains("no progress") && !cause.contains("DEVICE_LOST")) return {};
  return fail(
      "{}, which repeats the failure that was recorded at event {}; use `state` or `debug` there, or ask about an "
      "earlier event",
      cause, json_text(summary[first_event]));
}

}  // namespace

Params device_params() {
  return {{"replace", Type::texts, "SHADER=SOURCE", "replay with this shader in that one's place, as `replace` would"},
          {"gpu", Type::text, "NAME", "the device to replay on, by any part of its name"},
          {"memory", Type::text, "SIZE",
           "the budget that all replays share, such as 4G (default: GPUWHY_MEMORY, else half the machine's)"},
          {"hang_timeout", Type::number, "SECONDS", "end a replay that makes no progress for this long (default: 60)"},
          {"partial", Type::flag, "", "replay a WebGPU capture that lacks some data, with zeros in its place"}};
}

std::string driver_settings() {
  std::string settings;
  for (const std::string& assignment : launch::Environment::current().assignments()) {
    const auto starts = [&](std::string_view prefix) { return assignment.starts_with(prefix); };
    if (std::ranges::any_of(driver_variables, starts) && !starts(memory_variable)) settings += assignment + '\n';
  }
  return settings;
}

double hang_seconds_in(const Args& args) {
  return args.number("hang_timeout").value_or(default_hang_seconds);
}

Result<Answer> run_in_worker(const Operation& operation, const Args& args, const Front& front) {
  const launch::Environment environment = launch::Environment::current();
  const Path file = args.text("file").value_or("");
  // This also refuses a file that is no capture, before a worker is started for it.
  const Json summary = TRY(TRY(capture::Capture::open(file)).meta("summary"));
  const uint64_t resources = resource_bytes(summary);
  const edit::Replacements replacements = TRY(replacements_in(args));
  worker::Job job{.file = file,
                  .variant = std::format("{}\n{}\n{}", kind_of_worker(operation, args), args.text("gpu").value_or(""),
                                         edit::identity_of(replacements)),
                  .request = as_cbor(Json::array({operation.name, args.values()})),
                  .needed_bytes = resources + overhead_bytes,
                  .wanted_spare_bytes = std::max(4 * resources, least_wanted_for_checkpoints),
                  .budget_bytes = TRY(budget_in(args, environment)),
                  .hang_seconds = hang_seconds_in(args),
                  .start = [&] { return std::make_unique<CaptureService>(replacements); }};
  job.variant += driver_settings();
  const Result<std::string> answered = worker::run(job, front.progress);
  TRY(compare_with_crash(operation, summary, answered, front));
  Json sent = Json::from_cbor(TRY(Result(answered)));
  for (const edit::Replacement& one : replacements) {
    for (const Json& problem : one.report["problems"]) front.progress("note: " + problem.get<std::string>());
  }
  // What the capture lacks may have changed any replayed value.
  if (summary.contains("lacks") && !summary["lacks"].empty()) {
    sent[0]["capture_lacks"] = summary["lacks"];
    for (const Json& lack : summary["lacks"]) front.progress("note: " + lack.get<std::string>());
  }
  return Answer{std::move(sent[0]), sent[1].get<bool>()};
}

}  // namespace gpuwhy::ops
