#include "launch/process_tree.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>
#include <thread>

#include "base/text.h"

namespace gpuwhy::launch {
namespace {

using namespace std::chrono_literals;

constexpr int first_free_descriptor = 5;
constexpr auto grace = 1s;
// A process stuck in a driver may outlast even SIGKILL.
constexpr auto patience = 10s;

// From the keeper to us.
struct Report {
  enum class Kind : int { started, cannot_fork, cannot_enter, cannot_execute, first_ended, orphan_ended };
  Kind kind;
  int value;  // an errno, or a wait status
};

void send_report(int socket, Report report) {
  ::send(socket, &report, sizeof(report), MSG_NOSIGNAL);
}

std::optional<Report> read_report(int descriptor) {
  Report report{};
  if (TEMP_FAILURE_RETRY(::read(descriptor, &report, sizeof(report))) != sizeof(report)) return std::nullopt;
  return report;
}

// Parents come before their children, so that a wrapper is signalled before it can start its program again.
std::vector<pid_t> descendants() {
  std::multimap<pid_t, pid_t> children;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end; entry.increment(error)) {
    const std::optional<pid_t> process = parse_number<pid_t>(entry->path().filename().native());
    if (const std::optional<pid_t> parent = process.and_then(parent_of)) children.emplace(*parent, *process);
  }
  std::vector<pid_t> found{::getpid()};
  for (size_t i = 0; i < found.size(); ++i) {
    while (const auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

bool reap_and_see_if_any_remain() {
  pid_t reaped = 0;
  do reaped = ::waitpid(-1, nullptr, WNOHANG);
  while (reaped > 0);
  return reaped == 0;
}

void end_descendants() {
  for (const pid_t process : descendants()) {
    ::kill(process, SIGTERM);
    ::kill(process, SIGCONT);  // a stopped process would not see it
  }
  const auto start = std::chrono::steady_clock::now();
  while (reap_and_see_if_any_remain()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > patience) return;
    if (waited > grace) {
      for (const pid_t process : descendants()) ::kill(process, SIGKILL);
    }
    std::this_thread::sleep_for(2ms);
  }
}

void reset_signals() {
  for (int signal = 1; signal < NSIG; ++signal) {
    // gpuwhy never ignores SIGHUP itself, so that is the user's nohup, and meant for the program too.
    if (std::signal(signal, SIG_DFL) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
  }
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

// A relative path is taken from the program's working folder, or else from ours, where the shell completed it.
Path locate(const Command& command) {
  const Path program = command.arguments.front();
  std::error_code ignored;
  const bool only_here = command.cwd && program.has_parent_path() && !exists(*command.cwd / program, ignored);
  return only_here ? absolute(program, ignored) : program;
}

// Returns only on failure.
Report become_program(const Command& command) {
  const Path program = locate(command);
  command.environment.install();
  if (command.cwd) {
    if (::chdir(command.cwd->c_str()) != 0) return {Report::Kind::cannot_enter, errno};
    std::error_code ignored;
    ::setenv("PWD", std::filesystem::current_path(ignored).c_str(), 1);
  }
  if (command.log) ::dup2(::open(command.log->c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
  if (command.stdout_to_stderr || command.log) ::dup2(STDERR_FILENO, STDOUT_FILENO);
  if (command.channel) {
    const int spare = ::fcntl(*command.channel, F_DUPFD_CLOEXEC, first_free_descriptor);
    for (const int number : {3, 4}) ::dup2(spare, number);
  }
  std::vector<char*> arguments;
  arguments.reserve(command.arguments.size() + 1);
  for (const std::string& argument : command.arguments) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  reset_signals();
  ::execvp(program.c_str(), arguments.data());
  return {Report::Kind::cannot_execute, errno};
}

// Gives the program's id in a `started` report.
Report start_program(const Command& command) {
  // A successful exec closes this without a word.
  std::array<int, 2> failure{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, failure.data()) != 0) {
    return {Report::Kind::cannot_fork, errno};
  }
  const pid_t program = ::fork();
  if (program < 0) return {Report::Kind::cannot_fork, errno};
  if (program == 0) {
    // Out of the way of the program's own descriptors.
    const int report = ::fcntl(failure[1], F_DUPFD_CLOEXEC, first_free_descriptor);
    send_report(report, become_program(command));
    ::_exit(127);
  }
  ::close(failure[1]);
  return read_report(failure[0]).value_or(Report{Report::Kind::started, program});
}

void keep(const Command& command, int socket) {
  // The terminal's signals reach the whole group. The keeper must outlive them to clean up, but stops with the rest.
  sigset_t signals;
  ::sigfillset(&signals);
  ::sigdelset(&signals, SIGTSTP);
  ::sigprocmask(SIG_SETMASK, &signals, nullptr);
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGCHLD);
  const int child_signals = ::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  // Under another name, `killall gpuwhy` leaves it to do its work.
  ::prctl(PR_SET_NAME, "keeper");

  const Report start = child_signals < 0 ? Report{Report::Kind::cannot_fork, errno} : start_program(command);
  send_report(socket, start);
  if (start.kind != Report::Kind::started) return end_descendants();

  std::array<pollfd, 2> events{{{.fd = socket, .events = POLLIN}, {.fd = child_signals, .events = POLLIN}}};
  while (events[0].revents == 0) {
    signalfd_siginfo drained{};
    while (::read(child_signals, &drained, sizeof(drained)) > 0) continue;
    int status = 0;
    const pid_t ended = ::waitpid(-1, &status, WNOHANG);
    if (ended < 0) return;
    if (ended > 0) {
      send_report(socket, {ended == start.value ? Report::Kind::first_ended : Report::Kind::orphan_ended, status});
    } else {
      ::poll(events.data(), events.size(), -1);
    }
  }
  char release = 0;
  if (::read(socket, &release, 1) != 1) end_descendants();
}

std::unexpected<Error> start_failure(const Command& command, Report report) {
  const std::string& name = command.arguments.front();
  const char* reason = std::strerror(report.value);
  if (report.kind == Report::Kind::cannot_enter) {
    return fail("cannot enter {}: {}; give --cwd a folder that exists", command.cwd.value_or("").string(), reason);
  }
  if (report.kind == Report::Kind::cannot_fork) {
    return fail("cannot start {}: {}; close other programs and try again", name, reason);
  }
  const Path program = command.cwd.value_or("") / locate(command);
  std::error_code ignored;
  const bool present = exists(program, ignored);
  if (report.value == ENOENT && !name.contains('/')) {
    if (present && !name.empty()) return fail("program '{}' was not found in PATH; write it as ./{}", name, name);
    return fail("program '{}' was not found in PATH; install it, or give its path", name);
  }
  if (report.value == ENOENT && present) {
    return fail("cannot run {}: its interpreter is missing; check its #! line, or that it was built for this system",
                name);
  }
  if (report.value == ENOENT) return fail("program {} was not found; check the path", name);
  if (is_directory(program, ignored)) return fail("cannot run {}: it is a folder; name the program inside it", name);
  if (report.value == EACCES) {
    return fail("cannot run {}: it is not executable; use `chmod +x`, or put its interpreter before it", name);
  }
  return fail("cannot run {}: {}; check that it runs without gpuwhy", name, reason);
}

}  // namespace

std::optional<pid_t> parent_of(pid_t process) {
  // "PID (NAME) STATE PARENT ...", where the name may hold anything.
  std::ostringstream whole;
  whole << std::ifstream(std::format("/proc/{}/stat", process)).rdbuf();
  const std::string line = whole.str();
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  pid_t parent = 0;
  char state = 0;
  return rest >> state >> parent ? std::optional(parent) : std::nullopt;
}

Result<ProcessTree> ProcessTree::start(const Command& command) {
  if (command.arguments.empty()) return fail("no program was given; name it after --");
  keep_child_statuses();
  std::array<int, 2> sockets{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    return start_failure(command, {Report::Kind::cannot_fork, errno});
  }
  const pid_t keeper = ::fork();
  const int fork_error = errno;
  if (keeper == 0) {
    ::close(sockets[0]);
    keep(command, sockets[1]);
    ::_exit(0);
  }
  ::close(sockets[1]);
  if (keeper < 0) {
    ::close(sockets[0]);
    return start_failure(command, {Report::Kind::cannot_fork, fork_error});
  }
  ProcessTree tree(keeper, sockets[0]);
  const Report start = read_report(sockets[0]).value_or(Report{Report::Kind::cannot_fork, ECHILD});
  if (start.kind != Report::Kind::started) return start_failure(command, start);
  tree.first_ = start.value;
  return tree;
}

ProcessTree::ProcessTree(ProcessTree&& other) noexcept
    : keeper_(other.keeper_),
      first_(other.first_),
      socket_(std::exchange(other.socket_, -1)),
      running_(other.running_),
      ending_(other.ending_) {}

ProcessTree::~ProcessTree() {
  if (socket_ < 0) return;
  // Closing with reports unread would reset the connection, and the keeper would miss an order to release.
  ::shutdown(socket_, SHUT_WR);
  while (read_report(socket_)) continue;
  ::close(socket_);
  TEMP_FAILURE_RETRY(::waitpid(keeper_, nullptr, 0));
}

void ProcessTree::wait(int milliseconds) {
  pollfd readable{.fd = socket_, .events = POLLIN};
  if (!running_ || ::poll(&readable, 1, milliseconds) <= 0) return;
  const std::optional<Report> report = read_report(socket_);
  if (!report) {
    running_ = false;
  } else if (report->kind == Report::Kind::first_ended || (ending_ && ending_->clean())) {
    ending_ = Ending::from_wait_status(report->value);
  }
}

void ProcessTree::release() {
  ::send(socket_, "r", 1, MSG_NOSIGNAL);
}

}  // namespace gpuwhy::launch
