#pragma once

// A process that outlives the command that started it, and works for later ones.

#include <functional>

#include "base/channel.h"

namespace gpuwhy {

// Forks a process that listens at `socket` and runs `serve`, and returns once it listens. It keeps none of our files
// open and leaves our terminal. Only the calling thread exists in it, so call this before starting others.
Result<void> start_daemon(const Path& socket, const char* name, const std::function<void(const Listener&)>& serve);
// Runs no destructors: a driver that has failed may hang in them.
[[noreturn]] void exit_daemon();

// Sends a client's working folder and standard error along with a request.
void send_with_surroundings(const Channel& channel, uint32_t tag, std::string_view body);

// While this lives, a daemon works in its client's folder and prints to its client's standard error. If the daemon
// crashes, the client gets `crash_tag` with the signal's number as one byte.
class ClientSurroundings {
 public:
  ClientSurroundings(const Channel& client, const Message& request, uint32_t crash_tag);
  ClientSurroundings(const ClientSurroundings&) = delete;
  ClientSurroundings& operator=(const ClientSurroundings&) = delete;
  ~ClientSurroundings();
};

// Numbered locks that processes share through a file. All are released when this goes, or its process does.
class Locks {
 public:
  static Result<Locks> open(const Path& path);

  void lock(uint64_t number) const;
  [[nodiscard]] bool try_lock(uint64_t number) const;
  void unlock(uint64_t number) const;

 private:
  explicit Locks(Descriptor file) : file_(std::move(file)) {}

  Descriptor file_;
};

// Creates it if need be, and refuses one that anybody else can enter.
Result<void> make_private_folder(const Path& path);
uint64_t user_number();

// Changes when the file is replaced or written to. Empty if there is none.
std::string file_identity(const Path& path);
// What a daemon inherits that would change how it reads and writes files: limits, permissions and mounts.
std::string inherited_identity();

// The least of the machine's memory and its container's limit.
uint64_t machine_memory_bytes();
uint64_t resident_bytes();

}  // namespace gpuwhy
