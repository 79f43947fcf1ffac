#include "ops/workspace.h"

#include "launch/drivers.h"
#include "replay/replayer.h"

namespace gpuwhy::ops {

Workspace::Workspace(capture::Capture capture) : capture_(std::move(capture)) {}

Workspace::~Workspace() = default;

Result<replay::Replayer*> Workspace::replayer(const Args& args) {
  if (replayer_ == nullptr) {
    const bool validate = args.has("validate");
    launch::use_drivers_here(validate ? launch::Validation::findable : launch::Validation::off);
    replayer_ = TRY(replay::Replayer::create(capture_, {args.text("gpu"), validate}));
  }
  return replayer_.get();
}

}  // namespace gpuwhy::ops
