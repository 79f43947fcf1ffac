#include "ops/table.h"

#include "import/exports/cache.h"
#include "ops/device_job.h"
#include "ops/export_forms.h"
#include "ops/live/live.h"
#include "ops/recordings/recordings.h"
#include "ops/replacements.h"
#include "ops/webgpu/dispatch.h"
#include "ops/webgpu/pages.h"
#include "ops/workspace.h"
#include "webgpu/forms.h"

namespace gpuwhy::ops {

// Each file of this folder that defines operations has one of these. Only the table needs them.
Operations capture_operations();
Operations event_operations();
Operations object_operations();
Operations replay_operations();
Operations picture_operations();
Operations history_operations();
Operations explain_operations();
Operations debug_operations();
Operations mesh_operations();
Operations buffer_operations();
Operations analysis_operations();
Operations vertex_operations();
Operations replace_operations();
Operations trim_operations();
Operations printf_operations();
Operations validate_operations();
Operations profile_operations();
Operations measure_operations();
Operations judge_operations();
Operations diff_operations();
Operations assert_operations();
Operations crash_operations();
Operations export_operations();
Operations report_operations();
Operations doctor_operations();
Operations worker_operations();

namespace {

Operations make_table() {
  Operations all;
  for (const auto group :
       {capture_operations,  event_operations,   object_operations,  replay_operations,    picture_operations,
        history_operations,  explain_operations, debug_operations,   buffer_operations,    analysis_operations,
        vertex_operations,   mesh_operations,    replace_operations, trim_operations,      printf_operations,
        validate_operations, profile_operations, measure_operations, judge_operations,     diff_operations,
        assert_operations,   crash_operations,   live_operations,    web::page_operations, export_operations,
        report_operations,   doctor_operations,  worker_operations}) {
    std::ranges::move(group(), std::back_inserter(all));
  }
  extend_for_live_programs(all);
  const Params file{{"file", Type::path, "FILE", "the capture to read", true, true}};
  for (Operation& operation : all) {
    if (operation.needs != Needs::nothing) operation.params = file + operation.params;
    if (operation.needs == Needs::device) operation.params = operation.params + device_params();
  }
  return all;
}

Result<Answer> run_on_file(const Operation& operation, const Args& args, const Front& front) {
  Workspace workspace(TRY(open_capture(args)));
  return operation.handler({args, front, &workspace});
}

Result<Answer> run_on_export(const Operation& operation, const Args& args, const Front& front,
                             const import::ExportSource& source) {
  if (source.tool == import::ExportSource::Tool::webgpu)
    return web::run(operation, args, front, TRY(import::open_export(source)));
  TRY(check_export_suffices(operation, source));
  Workspace workspace(TRY(import::open_export(source)));
  return operation.handler({args, front, &workspace});
}

}  // namespace

const Operations& table() {
  static const Operations all = make_table();
  return all;
}

const Operation* find_operation(std::string_view name) {
  const auto found = std::ranges::find(table(), name, &Operation::name);
  return found != table().end() ? &*found : nullptr;
}

Result<Answer> run(const Operation& operation, const Json& arguments, const Front& front) {
  const Args args = TRY(Args::check(operation.params, arguments));
  if (is_for_live_program(operation, args)) return run_on_live_program(operation, args, front);
  if (is_perfetto_export(operation, args)) return export_perfetto(args, front);
  if (operation.needs != Needs::nothing) {
    if (const auto recording = TRY(recognise_recording(args.text("file").value_or(""))))
      return run_on_recording(operation, args, front, *recording);
    if (const auto source = TRY(import::recognise_export(args.text("file").value_or(""))))
      return run_on_export(operation, args, front, *source);
    capture::Capture capture = TRY(capture::Capture::open(args.text("file").value_or("")));
    if (std::optional<Answer> answer = TRY(run_on_timing(operation, args, front, capture))) return *std::move(answer);
    if (TRY(webgpu::is_webgpu(capture))) return web::run(operation, args, front, std::move(capture));
  }
  switch (operation.needs) {
    case Needs::nothing: return operation.handler({args, front, nullptr});
    case Needs::capture: return run_on_file(operation, args, front);
    default: return run_in_worker(operation, args, front);
  }
}

}  // namespace gpuwhy::ops
