#pragma once

// Messages between two processes of one user, over a Unix socket.

#include <optional>
#include <utility>

#include "base/file.h"

namespace gpuwhy {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

struct Message {
  uint32_t tag = 0;
  std::string body;
  std::vector<Descriptor> descriptors;
};

class Channel {
 public:
  enum class Lapse : uint8_t { silent, closed };
  static constexpr size_t most_descriptors = 4;

  // Nothing if nobody listens there.
  static std::optional<Channel> connect(const Path& path);

  // Safe in a signal handler. A failure shows at the other end, or in the next receive().
  void send(uint32_t tag, std::string_view body, std::span<const int> descriptors = {}) const;
  // `seconds` limits each silence, not the whole message.
  [[nodiscard]] std::expected<Message, Lapse> receive(double seconds) const;
  [[nodiscard]] bool is_closed() const;
  // Kills the process that listens, and returns once its memory is free.
  void end_listener() const;

 private:
  friend class Listener;
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

class Listener {
 public:
  // Replaces what is at `path`. Its folder decides who may connect.
  static Result<Listener> create(const Path& path);

  [[nodiscard]] std::optional<Channel> accept(double seconds) const;

 private:
  explicit Listener(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace gpuwhy
