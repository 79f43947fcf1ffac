#include "layer/session.h"

#include <sys/mman.h>

#include <cstdlib>

namespace gpuwhy::layer {
namespace {

uint64_t count(std::atomic<uint64_t>& own, std::atomic<uint64_t>* most) {
  const uint64_t number = own++;
  for (uint64_t seen = most != nullptr ? most->load() : UINT64_MAX; seen <= number;) {
    if (most->compare_exchange_weak(seen, number + 1)) break;
  }
  return number;
}

}  // namespace

Session& Session::get() {
  // Never destroyed: programs call Vulkan from their own static destructors.
  static auto* const session = new Session;
  return *session;
}

Session::Session() {
  const char* folder = std::getenv(journal::folder_variable);  // NOLINT(concurrency-mt-unsafe)
  if (folder == nullptr) return;
  folder_ = folder;
  const Result<File> file = File::open_for_update(folder_ / journal::control_file_name);
  if (!file || file->size().value_or(0) < sizeof(journal::Control)) return;
  void* mapped = ::mmap(nullptr, sizeof(journal::Control), PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor(), 0);
  if (mapped != MAP_FAILED && static_cast<journal::Control*>(mapped)->version == journal::Control::current_version) {
    control_ = static_cast<journal::Control*>(mapped);
  }
}

void Session::count_instance() {
  if (control_ != nullptr) ++control_->instances;
}

void Session::count_device() {
  if (control_ != nullptr) ++control_->devices;
}

void Session::count_swapchain() {
  if (control_ != nullptr) ++control_->swapchains;
}

void Session::count_cue() {
  if (control_ != nullptr) ++control_->cues;
}

uint64_t Session::count_frame() {
  return count(frames_, control_ != nullptr ? &control_->most_frames : nullptr);
}

uint64_t Session::count_submit() {
  return count(submits_, control_ != nullptr ? &control_->most_submits : nullptr);
}

bool Session::is_waiting() const {
  return control_ != nullptr && control_->outcome == journal::Outcome::waiting;
}

bool Session::is_armed(uint64_t submit) const {
  if (!is_waiting() || (trigger().on_demand && !control_->demanded)) return false;
  return (trigger().unit == journal::Unit::frame ? frames() : submit) >= trigger().first;
}

bool Session::has_captured() const {
  return control_ != nullptr && control_->outcome == journal::Outcome::captured;
}

Path Session::begin_journal() {
  return folder_ / std::format("{}{}", control_->begun++, journal::journal_extension);
}

void Session::report_captured(const Path& journal) {
  decide(journal::Outcome::captured, journal.filename().native());
}

void Session::report_failure(std::string_view text) {
  decide(journal::Outcome::failed, text);
}

void Session::report_out_of_memory() {
  report_failure("the layer ran out of memory; close other programs and capture again");
}

void Session::decide(journal::Outcome outcome, std::string_view text) {
  auto expected = journal::Outcome::waiting;
  if (control_ == nullptr || !control_->outcome.compare_exchange_strong(expected, journal::Outcome::claimed)) return;
  control_->text[text.copy(control_->text.data(), control_->text.size() - 1)] = '\0';
  control_->outcome = outcome;
}

}  // namespace gpuwhy::layer
