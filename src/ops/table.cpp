#include "ops/table.h"

#include "base/child.h"
#include "ops/workspace.h"

namespace gpuwhy::ops {
namespace {

Operations make_table() {
  Operations all;
  for (const auto group : {capture_operations, event_operations, object_operations, replay_operations,
                           picture_operations, buffer_operations, analysis_operations, doctor_operations}) {
    std::ranges::move(group(), std::back_inserter(all));
  }
  const Params file{{"file", Type::path, "FILE", "the capture to read", true, true}};
  const Params gpu{{"gpu", Type::text, "NAME", "the device to replay on, by any part of its name"}};
  for (Operation& operation : all) {
    if (operation.needs != Needs::nothing) operation.params = file + operation.params;
    if (operation.needs == Needs::device) operation.params = operation.params + gpu;
  }
  return all;
}

Result<Answer> run_on_file(const Operation& operation, const Args& args, const Front& front) {
  Workspace workspace(TRY(capture::Capture::open(args.text("file").value_or(""))));
  return operation.handler({args, front, &workspace});
}

// So that a crash in the driver becomes an error.
Result<Answer> run_apart(const Operation& operation, const Args& args, const Front& front) {
  const auto work = [&]() -> Result<std::string> {
    Answer answer = TRY(run_on_file(operation, args, front));
    std::string bytes;
    Json::to_cbor(Json::array({std::move(answer.data), answer.failed}), bytes);
    return bytes;
  };
  Json sent = Json::from_cbor(TRY(run_in_child(work, "the replay")));
  return Answer{std::move(sent[0]), sent[1].get<bool>()};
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
  switch (operation.needs) {
    case Needs::nothing: return operation.handler({args, front, nullptr});
    case Needs::capture: return run_on_file(operation, args, front);
    default: return run_apart(operation, args, front);
  }
}

}  // namespace gpuwhy::ops
