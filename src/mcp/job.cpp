#include "mcp/job.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/child.h"

namespace gpuwhy::mcp {
namespace {

constexpr std::chrono::seconds time_to_stop{10};

bool is_readable(int descriptor) {
  pollfd one{.fd = descriptor, .events = POLLIN};
  return ::poll(&one, 1, 0) > 0;
}

}  // namespace

bool write_line(int descriptor, const Json& value) {
  const std::string line = json_text(value) + "\n";
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = ::write(descriptor, rest.data(), rest.size());
    if (written < 0 && errno != EINTR && errno != EAGAIN) return false;
    if (written > 0) rest.remove_prefix(written);
    // Some clients hand over descriptors that do not block.
    if (pollfd one{.fd = descriptor, .events = POLLOUT}; !rest.empty()) ::poll(&one, 1, -1);
  }
  return true;
}

std::vector<std::string> LineReader::read() {
  std::string chunk(size_t{1} << 16, '\0');
  const ssize_t got = ::read(descriptor_, chunk.data(), chunk.size());
  ended_ = got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN);
  std::vector<std::string> lines;
  for (const char letter : std::string_view(chunk).substr(0, std::max<ssize_t>(got, 0))) {
    if (letter == '\n') {
      lines.push_back(std::exchange(line_, {}));
    } else if (line_.size() < longest_line) {
      line_ += letter;
    }
  }
  if (ended_ && !line_.empty()) lines.push_back(std::exchange(line_, {}));
  return lines;
}

Result<std::unique_ptr<Job>> Job::start(const std::function<void(const Send&)>& work,
                                        std::span<const int> not_inherited) {
  const auto cannot_start = [](int error_number) {
    return fail("cannot start a process: {}; close other programs and try again", std::strerror(error_number));
  };
  keep_child_statuses();
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) return cannot_start(errno);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  const int fork_error = errno;
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (::getppid() != parent) ::_exit(1);
    ::close(pipe[0]);
    for (const int descriptor : not_inherited) ::close(descriptor);
    // An exception must not unwind into the child's copy of the server.
    [&]() noexcept { work([&](const Json& value) { write_line(pipe[1], value); }); }();
    ::_exit(0);
  }
  ::close(pipe[1]);
  if (child > 0) return std::unique_ptr<Job>(new Job(child, pipe[0]));
  ::close(pipe[0]);
  return cannot_start(fork_error);
}

Job::~Job() {
  for (stop(); !ending_; receive()) ::poll(nullptr, 0, 10);
  ::close(pipe_);
}

std::vector<Json> Job::receive() {
  std::vector<Json> values;
  if (ending_) return values;
  if (kill_at_ && Clock::now() > *kill_at_) ::kill(process_, SIGKILL);
  // The end of the pipe does not tell when the child ends: a process that it started may hold the pipe open.
  if (int status = 0; ::waitpid(process_, &status, WNOHANG) != 0) ending_ = Ending::from_wait_status(status).describe();
  while (is_readable(descriptor())) {
    for (const std::string& line : lines_.read()) {
      if (Json value = Json::parse(line, nullptr, false); value.is_object()) values.push_back(std::move(value));
    }
  }
  return values;
}

void Job::stop() {
  if (ending_ || kill_at_) return;
  ::kill(process_, SIGTERM);
  kill_at_ = Clock::now() + time_to_stop;
}

}  // namespace gpuwhy::mcp
