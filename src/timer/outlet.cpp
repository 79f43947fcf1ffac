#include "timer/outlet.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/channel.h"

namespace gpuwhy::timer {

Launcher* Launcher::get() {
  // Never destroyed: programs call Vulkan from their own static destructors.
  static Launcher* const only = []() -> Launcher* {
    const char* named = std::getenv(feed::folder_variable);  // NOLINT(concurrency-mt-unsafe)
    if (named == nullptr) return nullptr;
    const Path place = named;
    auto opened = feed::open_shared<feed::Board>(place / feed::board_name);
    if (!opened) return nullptr;
    return new Launcher{place, *std::move(opened),
                        feed::open_shared<journal::Control>(place / journal::control_file_name).value_or(nullptr)};
  }();
  return only;
}

bool Launcher::has_disturbed(uint64_t& seen) const {
  if (!control) return false;
  const uint64_t pauses = control->begun + board->mailbox.pauses;
  const bool is_capturing = control->demanded && control->outcome == journal::Outcome::waiting;
  return std::exchange(seen, pauses) != pauses || is_capturing || board->mailbox.state == feed::Mailbox::State::taken;
}

void Launcher::watch_for_hitch(uint64_t frame, uint64_t ns) const {
  uint64_t limit = board->hitch_limit_ns;
  if (limit == 0 || ns <= limit || frame < board->first_hitch_frame || !control) return;
  if (!board->hitch_limit_ns.compare_exchange_strong(limit, 0)) return;
  board->hitch_frame = frame;
  board->hitch_ns = ns;
  // The capture layer looks at this when our call returns, so it gets the very next frame.
  control->demanded = true;
}

std::unique_ptr<Outlet> Outlet::open(const Launcher& launcher) {
  const std::optional<Channel> channel = Channel::connect(launcher.folder / feed::timers_socket_name);
  const gpuwhy::Descriptor memory(::memfd_create("gpuwhy-times", MFD_CLOEXEC));
  if (!channel || ::ftruncate(memory.get(), sizeof(feed::Ring)) != 0) return nullptr;
  auto outlet = std::make_unique<Outlet>();
  outlet->ring_ = feed::map_shared<feed::Ring>(memory.get());
  if (!outlet->ring_) return nullptr;
  channel->send(0, {}, std::array{memory.get()});
  return outlet;
}

void Outlet::append(bool is_time) {
  // A lost time leaves a gap, but a lost object makes every later list wrong. So those have room kept for them.
  const uint64_t room = is_time ? feed::Ring::capacity / 4 * 3 : feed::Ring::capacity;
  const uint64_t start = ring_->written.load(std::memory_order_relaxed);
  const auto size = static_cast<uint32_t>(record_.size());
  const uint64_t end = start + sizeof size + record_.size();
  if (end - ring_->taken.load(std::memory_order_acquire) > room) {
    ++(is_time ? ring_->lost_times : ring_->lost_objects);
    return;
  }
  ring_->put(start, bytes_of(size));
  ring_->put(start + sizeof size, record_.bytes());
  ring_->written.store(end, std::memory_order_release);
}

uint32_t this_thread() {
  thread_local const auto id = static_cast<uint32_t>(::syscall(SYS_gettid));
  return id;
}

}  // namespace gpuwhy::timer
