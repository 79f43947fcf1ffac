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
    begin_job(checkpoint_budget_, progress_);
  }
  return replayer_.get();
}

void Workspace::begin_job(uint64_t checkpoint_budget, std::function<void(std::string_view)> progress) {
  checkpoint_budget_ = checkpoint_budget;
  progress_ = std::move(progress);
  if (replayer_ == nullptr) return;
  replayer_->set_policy({checkpoint_budget});
  replayer_->set_progress(progress_);
}

uint64_t Workspace::checkpoint_bytes() const {
  return replayer_ != nullptr ? replayer_->checkpoint_bytes() : 0;
}

bool Workspace::is_warm() const {
  return replayer_ != nullptr && replayer_->is_sound();
}

}  // namespace gpuwhy::ops
