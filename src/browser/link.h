#pragma once

// A connection to a browser's DevTools protocol.

#include <memory>

#include "base/channel.h"
#include "base/json.h"

namespace gpuwhy::browser {

// Messages on a socket, each ended by a zero byte, as Chromium's --remote-debugging-pipe has them.
class Link {
 public:
  // `keeper` is whatever serves the other end, and lives as long as this.
  Link(Descriptor socket, std::shared_ptr<void> keeper) : keeper_(std::move(keeper)), socket_(std::move(socket)) {}

  void send(std::string_view message) const;
  // Nothing if none comes in that time, or the other end has closed.
  std::optional<std::string> receive(int milliseconds);
  [[nodiscard]] bool is_closed() const { return closed_; }
  // Wakes whoever waits at either end.
  void shut_down() const;

 private:
  std::shared_ptr<void> keeper_;
  Descriptor socket_;
  std::string received_;
  size_t searched_ = 0;
  bool closed_ = false;
};

Result<std::pair<Descriptor, Descriptor>> socket_pair();

// To a browser that runs already. `address` is a port, or a URL of this machine.
Result<Link> connect_to_port(std::string_view address);

}  // namespace gpuwhy::browser
