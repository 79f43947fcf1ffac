#include "base/interrupt.h"

#include <atomic>

namespace gpuwhy {
namespace {

constexpr std::array<int, 3> signals{SIGINT, SIGTERM, SIGHUP};

std::atomic<int> interruptions;
std::atomic<int> last_signal;
std::atomic<bool> last_was_from_terminal;
int guards = 0;

void note_signal(int signal, siginfo_t* info, void* /*context*/) {
  last_signal = signal;
  last_was_from_terminal = info->si_code == SI_KERNEL;
  ++interruptions;
}

}  // namespace

InterruptGuard::InterruptGuard() {
  ++guards;
  struct sigaction action{};
  action.sa_sigaction = note_signal;
  action.sa_flags = SA_RESTART | SA_SIGINFO;
  sigset_t handled;
  ::sigemptyset(&handled);
  for (size_t i = 0; i < signals.size(); ++i) {
    ::sigaction(signals[i], nullptr, &previous_actions_[i]);
    if (signals[i] == SIGHUP && previous_actions_[i].sa_handler == SIG_IGN) continue;  // nohup
    ::sigaction(signals[i], &action, nullptr);
    ::sigaddset(&handled, signals[i]);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &handled, &previous_mask_);
}

InterruptGuard::~InterruptGuard() {
  ::pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
  for (size_t i = 0; i < signals.size(); ++i) ::sigaction(signals[i], &previous_actions_[i], nullptr);
  if (--guards == 0) interruptions = 0;
}

InterruptGuard::Seen InterruptGuard::seen() {
  return {interruptions, last_signal, last_was_from_terminal};
}

Result<void> InterruptGuard::check() {
  if (interruptions > 0) return fail("interrupted, and nothing was written; run the command again to start over");
  return {};
}

}  // namespace gpuwhy
