#include "base/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace gpuwhy {
namespace {

constexpr double longest_death_seconds = 10;

struct Header {
  uint64_t tag;
  uint64_t size;
};

union Ancillary {
  cmsghdr aligned;
  std::array<char, CMSG_SPACE(Channel::most_descriptors * sizeof(int))> bytes;
};

bool await(int socket, short events, double seconds) {
  pollfd wanted{.fd = socket, .events = events};
  int ready = 0;
  while ((ready = ::poll(&wanted, 1, static_cast<int>(std::min(seconds * 1000, 1e9)))) < 0 && errno == EINTR) {
  }
  return ready > 0;
}

// A socket's path is limited to about a hundred bytes, so it is reached through a descriptor of its folder.
template <class Use>
bool with_address(const Path& path, Use use) {
  const Descriptor folder(::open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  sockaddr_un address{.sun_family = AF_UNIX};
  std::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}", folder.get(),
                   path.filename().string());
  return use(reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

Descriptor new_socket() {
  return Descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::optional<Channel> Channel::connect(const Path& path) {
  Descriptor socket = new_socket();
  const auto use = [&](const sockaddr* address, socklen_t size) { return ::connect(socket.get(), address, size); };
  return with_address(path, use) ? std::optional(Channel(std::move(socket))) : std::nullopt;
}

void Channel::send(uint32_t tag, std::string_view body, std::span<const int> descriptors) const {
  Header header{tag, body.size()};
  iovec part{&header, sizeof header};
  Ancillary ancillary{};
  msghdr first{.msg_iov = &part, .msg_iovlen = 1};
  if (!descriptors.empty()) {
    ancillary.aligned = {CMSG_LEN(descriptors.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(&ancillary.bytes[CMSG_LEN(0)], descriptors.data(), descriptors.size_bytes());
    first.msg_control = &ancillary;
    first.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
  }
  if (::sendmsg(socket_.get(), &first, MSG_NOSIGNAL) < 0) return;
  while (!body.empty()) {
    const ssize_t sent = ::send(socket_.get(), body.data(), body.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    body.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

std::expected<Message, Channel::Lapse> Channel::receive(double seconds) const {
  Header header{};
  iovec part{&header, sizeof header};
  Ancillary ancillary{};
  msghdr first{.msg_iov = &part, .msg_iovlen = 1, .msg_control = &ancillary, .msg_controllen = sizeof ancillary};
  if (!await(socket_.get(), POLLIN, seconds)) return std::unexpected(Lapse::silent);
  if (::recvmsg(socket_.get(), &first, MSG_WAITALL | MSG_CMSG_CLOEXEC) != sizeof header) {
    return std::unexpected(Lapse::closed);
  }

  Message message{static_cast<uint32_t>(header.tag), std::string(header.size, '\0')};
  for (size_t at = CMSG_LEN(0); first.msg_controllen > 0 && at < ancillary.aligned.cmsg_len; at += sizeof(int)) {
    message.descriptors.emplace_back(load<int>(&ancillary.bytes[at]));
  }
  for (size_t done = 0; done < header.size;) {
    if (!await(socket_.get(), POLLIN, seconds)) return std::unexpected(Lapse::silent);
    const ssize_t got = ::recv(socket_.get(), &message.body[done], header.size - done, 0);
    if (got <= 0) return std::unexpected(Lapse::closed);
    done += got;
  }
  return message;
}

bool Channel::is_closed() const {
  return await(socket_.get(), POLLRDHUP, 0);
}

void Channel::end_listener() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  // The id is 0 for a process of another container, and may be a stranger's once the listener has gone.
  if (::getsockopt(socket_.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid <= 0 || is_closed()) return;
  ::kill(peer.pid, SIGKILL);
  await(socket_.get(), POLLRDHUP, longest_death_seconds);
}

Result<Listener> Listener::create(const Path& path) {
  Descriptor socket = new_socket();
  ::unlink(path.c_str());
  const auto use = [&](const sockaddr* address, socklen_t size) { return ::bind(socket.get(), address, size); };
  if (!with_address(path, use) || ::listen(socket.get(), SOMAXCONN) != 0) return write_failure(path, errno);
  return Listener(std::move(socket));
}

std::optional<Channel> Listener::accept(double seconds) const {
  if (!await(socket_.get(), POLLIN, seconds)) return std::nullopt;
  Descriptor socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  return socket.get() >= 0 ? std::optional(Channel(std::move(socket))) : std::nullopt;
}

}  // namespace gpuwhy
