// Ending workers.

#include "ops/table.h"
#include "worker/worker.h"

namespace gpuwhy::ops {
namespace {

Result<Answer> close_workers(const Request& request) {
  Json files = Json::array();
  for (const Path& file : TRY(worker::close(request.args.text("file")))) files.push_back(file.string());
  return Answer{{{"closed", files.size()}, {"files", files}}};
}

}  // namespace

Operations worker_operations() {
  return {
      {.name = "close",
       .summary = "End the workers that keep captures ready on a device",
       .details = "A worker also ends by itself after five idle minutes, when its file changes, or when another needs "
                  "its memory.",
       .returns = "`closed` (how many), `files[]`",
       .params = {{"file", Type::path, "FILE", "only this capture's workers", true}},
       .handler = close_workers},
  };
}

}  // namespace gpuwhy::ops
