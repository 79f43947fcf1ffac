#include "recorder/signals.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#include <charconv>
#include <csignal>

namespace gpuwhy::recorder {
namespace {

using Action = struct sigaction;

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
// A thread inherits its timer slack, which a signal handler can read and no program minds: the usual one is 50,000 ns.
constexpr int driver_slack = 50'017;
// Finding the library reads all of the process's map, and some programs take thousands of faults on purpose.
constexpr int most_module_searches = 8;

// Each of the program's handlers gets one of ours in front of it. With only one, a handler that calls the handler
// which it replaced would come back to itself.
constexpr size_t most_handlers = 8;
std::array<std::array<Action, most_handlers>, crash_signals.size()> replaced_actions;
std::array<size_t, crash_signals.size()> replaced_counts;
std::mutex installing;

std::array<std::atomic<SignalWitness*>, 16> witnesses;
std::atomic<int> module_searches;

// From a line of /proc/self/maps: "START-END PERMISSIONS OFFSET DEVICE INODE PATH".
bool take_module(std::string_view line, uint64_t instruction, flight::Signal& signal) {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  const char* at = std::from_chars(line.begin(), line.end(), start, 16).ptr;
  if (at == line.end()) return false;
  at = std::from_chars(at + 1, line.end(), end, 16).ptr;
  constexpr std::string_view permissions = " r-xp ";
  if (instruction < start || instruction >= end || line.end() - at < std::ssize(permissions)) return false;
  std::from_chars(at + permissions.size(), line.end(), offset, 16);
  signal.module.set(line.substr(std::min(line.find('/'), line.size())));
  signal.module_offset = instruction - start + offset;
  return true;
}

// Without allocating, and in little stack.
void find_module(uint64_t instruction, flight::Signal& signal) {
  const int maps = ::open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  std::array<char, 256> piece{};
  std::array<char, 384> line{};
  size_t length = 0;
  bool found = false;
  for (ssize_t got = 0; !found && (got = ::read(maps, piece.data(), piece.size())) > 0;) {
    for (const char letter : std::span(piece).first(got)) {
      if (letter != '\n' && length < line.size()) line[length++] = letter;
      if (letter == '\n') found = found || take_module({line.data(), std::exchange(length, 0)}, instruction, signal);
    }
  }
  ::close(maps);
}

template <class Visit>
void for_each_slot(int number, Visit visit) {
  const bool on_driver_thread = ::prctl(PR_GET_TIMERSLACK) == driver_slack;
  for (const std::atomic<SignalWitness*>& slot : witnesses) {
    SignalWitness* witness = slot;
    if (witness == nullptr || witness->record.is_frozen()) continue;
    flight::Facts& facts = witness->record.facts();
    if (facts.process != ::getpid()) continue;  // a child of a fork shares the mapping
    const bool of_gpu = on_driver_thread && witness->software && (number == SIGSEGV || number == SIGBUS);
    visit(*witness, of_gpu ? facts.driver_signal : facts.program_signal);
  }
}

void note_signal(const siginfo_t& info, const ucontext_t& context, bool fatal) {
  for_each_slot(info.si_signo, [&](const SignalWitness& witness, flight::Signal& signal) {
    // A handler that gives up raises its signal again, or aborts. The fault itself says more.
    const bool was_sent = info.si_code <= 0;
    const bool is_sequel = was_sent && signal.number != 0 && signal.batches == witness.record.facts().batches;
    signal.fatal = signal.fatal != 0 || fatal ? 1 : 0;
    if (is_sequel) return;
    witness.crumbs.copy_to_record();
    signal.code = info.si_code;
    signal.handled = 0;
    signal.wrote = context.uc_mcontext.gregs[REG_ERR] >> 1 & 1;
    signal.address = was_sent ? 0 : vulkan::handle_value(info.si_addr);
    signal.batches = witness.record.facts().batches;
    signal.time = flight::now();
    signal.module.set("");
    ::prctl(PR_GET_NAME, signal.thread.letters.data());
    if (fatal || module_searches++ < most_module_searches) find_module(context.uc_mcontext.gregs[REG_RIP], signal);
    flight::publish(signal.number, info.si_signo);
  });
}

void pass_on(size_t handler, int number, siginfo_t* info, void* context) {
  const int error = errno;
  const Action& action = replaced_actions[std::ranges::find(crash_signals, number) - crash_signals.begin()][handler];
  const bool fatal = action.sa_handler == SIG_DFL;
  // A handler that calls the one before it need not pass these on.
  if (info != nullptr && context != nullptr) note_signal(*info, *static_cast<ucontext_t*>(context), fatal);
  errno = error;
  if (fatal) {
    // A faulting instruction runs again once we return, and so the core dump shows it.
    ::sigaction(number, &action, nullptr);
    if (info == nullptr || info->si_code <= 0) ::raise(number);
    return;
  }
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
  for_each_slot(number, [](const SignalWitness&, flight::Signal& signal) { signal.handled = 1; });
}

constexpr auto own_handlers = []<size_t... Index>(std::index_sequence<Index...>) {
  return std::array{+[](int number, siginfo_t* info, void* context) { pass_on(Index, number, info, context); }...};
}(std::make_index_sequence<most_handlers>());

void step_in_front(size_t which) {
  Action current{};
  ::sigaction(crash_signals[which], nullptr, &current);
  if (current.sa_handler == SIG_IGN || std::ranges::contains(own_handlers, current.sa_sigaction)) return;
  auto& replaced = replaced_actions[which];
  size_t handler = 0;
  while (handler < replaced_counts[which] && replaced[handler].sa_handler != current.sa_handler) ++handler;
  if (handler == most_handlers) return;
  replaced_counts[which] = std::max(replaced_counts[which], handler + 1);
  replaced[handler] = current;
  Action ours = current;
  ours.sa_sigaction = own_handlers[handler];
  ours.sa_flags |= SA_SIGINFO | (current.sa_handler == SIG_DFL ? SA_ONSTACK : 0);
  ::sigaction(crash_signals[which], &ours, nullptr);
}

}  // namespace

SignalWitness::SignalWitness(RecordFile& file, const Crumbs& buffer, bool is_software)
    : record(file), crumbs(buffer), software(is_software) {
  for (std::atomic<SignalWitness*>& slot : witnesses) {
    if (SignalWitness* none = nullptr; slot.compare_exchange_strong(none, this)) break;
  }
  stay_in_front();
}

SignalWitness::~SignalWitness() {
  for (std::atomic<SignalWitness*>& slot : witnesses) {
    if (slot == this) slot = nullptr;
  }
}

void SignalWitness::stay_in_front() {
  const std::scoped_lock lock(installing);
  for (size_t which = 0; which < crash_signals.size(); ++which) step_in_front(which);
}

DriverThreads::DriverThreads() : slack_(::prctl(PR_GET_TIMERSLACK)) {
  ::prctl(PR_SET_TIMERSLACK, driver_slack);
}

DriverThreads::~DriverThreads() {
  ::prctl(PR_SET_TIMERSLACK, slack_);
}

}  // namespace gpuwhy::recorder
