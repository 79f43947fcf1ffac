#include "browser/link.h"

#include <poll.h>
#include <sys/socket.h>

namespace gpuwhy::browser {

Result<std::pair<Descriptor, Descriptor>> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail("cannot open a socket: {}; close other programs and try again", std::strerror(errno));
  return std::pair(Descriptor(ends[0]), Descriptor(ends[1]));
}

void Link::send(std::string_view message) const {
  const std::string whole = std::string(message) + '\0';
  for (size_t done = 0; done < whole.size();) {
    const ssize_t sent = ::send(socket_.get(), &whole[done], whole.size() - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    done += std::max<ssize_t>(sent, 0);
  }
}

std::optional<std::string> Link::receive(int milliseconds) {
  while (true) {
    if (const size_t end = received_.find('\0', searched_); end != std::string::npos) {
      std::string message = received_.substr(0, end);
      received_.erase(0, end + 1);
      searched_ = 0;
      return message;
    }
    searched_ = received_.size();
    pollfd readable{.fd = socket_.get(), .events = POLLIN};
    if (closed_ || ::poll(&readable, 1, milliseconds) <= 0) return std::nullopt;
    std::array<char, 1 << 16> block{};
    const ssize_t got = ::recv(socket_.get(), block.data(), block.size(), 0);
    closed_ = got == 0 || (got < 0 && errno != EINTR);
    received_.append(block.data(), std::max<ssize_t>(got, 0));
  }
}

void Link::shut_down() const {
  ::shutdown(socket_.get(), SHUT_RDWR);
}

}  // namespace gpuwhy::browser
