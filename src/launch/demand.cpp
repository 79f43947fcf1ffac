#include "launch/demand.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "launch/process_tree.h"

namespace gpuwhy::launch {
namespace {

// An answer is one of these letters, its text, and a zero.
constexpr char succeeded = '+';
constexpr char failed = '-';

constexpr double hint_after_seconds = 10;
constexpr std::chrono::seconds longest_start{3};

// In the abstract namespace, so that nothing is left behind. Containers may share that while they number processes
// apart.
sockaddr_un address_of(pid_t process) {
  struct stat numbering{};
  ::stat("/proc/self/ns/pid", &numbering);
  sockaddr_un address{.sun_family = AF_UNIX};
  std::format("gpuwhy/demand/{}/{}", numbering.st_ino, process).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

ucred peer_of(int socket) {
  ucred peer{.pid = 0, .uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

bool may_ask(uid_t asker, uid_t listener) {
  return asker == listener || asker == 0;
}

// The keeper adopts the program's orphans, so every process of the program has the listener among its ancestors.
Result<bool> connect_above(int socket, pid_t process) {
  if (!parent_of(process))
    return fail("there is no process {}; give the id that `capture --on-demand` printed", process);
  for (pid_t candidate = process; candidate > 0; candidate = parent_of(candidate).value_or(0)) {
    const sockaddr_un address = address_of(candidate);
    if (::connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) continue;
    if (const ucred peer = peer_of(socket); peer.pid == candidate && may_ask(::geteuid(), peer.uid)) return true;
    return fail("process {} belongs to another user; run this as that user", process);
  }
  return false;
}

// A script may ask as soon as it has started the listener in the background.
Result<void> reach_listener(int socket, pid_t process) {
  const auto deadline = std::chrono::steady_clock::now() + longest_start;
  while (!TRY(connect_above(socket, process))) {
    if (std::chrono::steady_clock::now() > deadline) {
      return fail(
          "process {} is not waiting for a trigger; start it with `gpuwhy capture --on-demand`, once for each capture",
          process);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return {};
}

Result<std::string> await_answer(int socket, std::optional<double> timeout_seconds,
                                 const std::function<void(std::string_view)>& progress) {
  const auto start = std::chrono::steady_clock::now();
  std::string answer;
  for (bool hinted = false; !answer.ends_with('\0');) {
    pollfd readable{.fd = socket, .events = POLLIN};
    if (::poll(&readable, 1, 50) > 0) {
      std::array<char, 4096> chunk{};
      const ssize_t got = TEMP_FAILURE_RETRY(::read(socket, chunk.data(), chunk.size()));
      if (got <= 0) return fail("the gpuwhy that was capturing has gone; see its own messages, and start it again");
      answer.append(chunk.data(), got);
      continue;
    }
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (timeout_seconds && seconds > *timeout_seconds) {
      return fail("no capture after {} s, though it is still asked for; make the program draw, and run this again",
                  *timeout_seconds);
    }
    if (seconds > hint_after_seconds && !std::exchange(hinted, true)) {
      progress("still waiting; a program that draws only when something changes needs such a change");
    }
  }
  answer.pop_back();
  if (answer.starts_with(succeeded)) return answer.substr(1);
  return std::unexpected(Error{answer.erase(0, 1)});
}

}  // namespace

Result<DemandListener> DemandListener::open() {
  DemandListener listener(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_un address = address_of(::getpid());
  if (::bind(listener.socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(listener.socket_, SOMAXCONN) != 0) {
    return fail("cannot listen for a trigger: {}; choose the frame with --frame instead", std::strerror(errno));
  }
  return listener;
}

DemandListener::DemandListener(DemandListener&& other) noexcept
    : socket_(std::exchange(other.socket_, -1)), askers_(std::move(other.askers_)) {}

DemandListener::~DemandListener() {
  for (const int asker : askers_) ::close(asker);
  if (socket_ >= 0) ::close(socket_);
}

bool DemandListener::was_asked() {
  for (int asker = 0; (asker = ::accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
    if (may_ask(peer_of(asker).uid, ::geteuid())) {
      askers_.push_back(asker);
    } else {
      ::close(asker);
    }
  }
  return !askers_.empty();
}

void DemandListener::answer(const Result<std::string>& outcome) {
  was_asked();
  const std::string message = outcome ? succeeded + *outcome : failed + outcome.error().message;
  for (const int asker : askers_) ::send(asker, message.c_str(), message.size() + 1, MSG_NOSIGNAL);
}

Result<std::string> demand_capture(pid_t process, std::optional<double> timeout_seconds,
                                   const std::function<void(std::string_view)>& progress) {
  const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (socket < 0) return fail("cannot open a socket: {}; close other programs and try again", std::strerror(errno));
  Result<std::string> answer =
      reach_listener(socket, process).and_then([&] { return await_answer(socket, timeout_seconds, progress); });
  ::close(socket);
  return answer;
}

}  // namespace gpuwhy::launch
