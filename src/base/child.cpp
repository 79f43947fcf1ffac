#include "base/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <iostream>

#include "base/bytes.h"
#include "base/interrupt.h"

namespace gpuwhy {
namespace {

// Goes before the text, so that a child that dies halfway through its answer is not believed.
struct AnswerHeader {
  uint64_t size;
  uint64_t succeeded;
};

bool is_whole(std::string_view answer) {
  return answer.size() >= sizeof(AnswerHeader) &&
         load<AnswerHeader>(answer.data()).size == answer.size() - sizeof(AnswerHeader);
}

bool write_all(int descriptor, ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return false;
    bytes = bytes.subspan(written);
  }
  return true;
}

void flush_streams() {
  std::cout.flush();
  std::fflush(nullptr);
}

// An exception must not unwind into the child's copy of the caller.
Result<std::string> run_caught(const std::function<Result<std::string>()>& work, std::string_view what) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return fail("{} ran out of memory; close other programs and try again", what);
  } catch (const std::exception& exception) {
    return fail("{} failed: {}; this is a bug in gpuwhy, please report it", what, exception.what());
  } catch (...) {
    return fail("{} failed with an unknown exception; this is a bug in gpuwhy, please report it", what);
  }
}

[[noreturn]] void be_child(const std::function<Result<std::string>()>& work, std::string_view what, pid_t parent,
                           int pipe) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);

  const Result<std::string> result = run_caught(work, what);
  flush_streams();
  const std::string& text = result ? *result : result.error().message;
  const AnswerHeader header{.size = text.size(), .succeeded = result.has_value()};
  ::_exit(write_all(pipe, bytes_of(header)) && write_all(pipe, text_bytes(text)) ? 0 : 1);
}

}  // namespace

Ending Ending::from_wait_status(int wait_status) {
  if (WIFSIGNALED(wait_status)) return {.signal = WTERMSIG(wait_status)};
  return {.status = WEXITSTATUS(wait_status)};
}

std::string Ending::describe() const {
  if (signal == 0) return std::format("exited with status {}", status);
  // sigabbrev_np is newer than the oldest C library that we run on.
  static constexpr std::array<std::pair<int, const char*>, 15> names{{{SIGHUP, "SIGHUP"},
                                                                      {SIGINT, "SIGINT"},
                                                                      {SIGQUIT, "SIGQUIT"},
                                                                      {SIGILL, "SIGILL"},
                                                                      {SIGTRAP, "SIGTRAP"},
                                                                      {SIGABRT, "SIGABRT"},
                                                                      {SIGBUS, "SIGBUS"},
                                                                      {SIGFPE, "SIGFPE"},
                                                                      {SIGKILL, "SIGKILL"},
                                                                      {SIGSEGV, "SIGSEGV"},
                                                                      {SIGPIPE, "SIGPIPE"},
                                                                      {SIGALRM, "SIGALRM"},
                                                                      {SIGTERM, "SIGTERM"},
                                                                      {SIGXFSZ, "SIGXFSZ"},
                                                                      {SIGSYS, "SIGSYS"}}};
  for (const auto& [number, name] : names) {
    if (number == signal) return std::format("was ended by {} ({})", name, ::strsignal(signal));
  }
  return std::format("was ended by signal {} ({})", signal, ::strsignal(signal));
}

void keep_child_statuses() {
  struct sigaction action{};
  if (::sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
}

Result<std::string> run_in_child(const std::function<Result<std::string>()>& work, std::string_view what,
                                 std::optional<double> timeout_seconds) {
  const auto cannot_start = [&](int error_number) {
    return fail("cannot start {}: {}; close other programs and try again", what, std::strerror(error_number));
  };
  keep_child_statuses();
  flush_streams();  // or the child would write what is buffered a second time

  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) return cannot_start(errno);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  const int fork_error = errno;
  if (child == 0) {
    ::close(pipe[0]);
    be_child(work, what, parent, pipe[1]);
  }
  ::close(pipe[1]);
  if (child < 0) {
    ::close(pipe[0]);
    return cannot_start(fork_error);
  }

  // The end of the pipe does not tell when the child ends: a process that it started may hold the pipe open.
  const auto start = std::chrono::steady_clock::now();
  std::string answer;
  std::string chunk(size_t{1} << 16, '\0');
  pollfd readable{.fd = pipe[0], .events = POLLIN};
  int wait_status = 0;
  bool ended = false;
  bool timed_out = false;
  while (!is_whole(answer) && !timed_out && InterruptGuard::check()) {
    if (::poll(&readable, 1, ended ? 0 : 20) > 0) {
      const ssize_t got = ::read(pipe[0], chunk.data(), chunk.size());
      if (got > 0) answer.append(chunk, 0, got);
      if (got == 0) readable.fd = -1;
      continue;
    }
    if (ended) break;
    ended = ::waitpid(child, &wait_status, WNOHANG) != 0;
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    timed_out = !ended && timeout_seconds && waited.count() > *timeout_seconds;
  }
  ::close(pipe[0]);
  if (!ended && !is_whole(answer)) ::kill(child, SIGKILL);
  while (!ended) ended = ::waitpid(child, &wait_status, 0) >= 0 || errno != EINTR;

  TRY(InterruptGuard::check());
  if (timed_out) {
    return fail("{} did not finish within {} s; the driver may have hung, so check it with `gpuwhy doctor`", what,
                timeout_seconds.value_or(0));
  }
  if (!is_whole(answer)) {
    const Ending ending = Ending::from_wait_status(wait_status);
    if (ending.signal == SIGKILL) {
      return fail("{} {}; memory may have run out, so close other programs and try again", what, ending.describe());
    }
    return fail("{} {} before it finished; check the driver with `gpuwhy doctor`, or choose another with --gpu", what,
                ending.describe());
  }
  const bool succeeded = load<AnswerHeader>(answer.data()).succeeded != 0;
  answer.erase(0, sizeof(AnswerHeader));
  if (!succeeded) return std::unexpected(Error{std::move(answer)});
  return answer;
}

}  // namespace gpuwhy
