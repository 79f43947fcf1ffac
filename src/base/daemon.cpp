#include "base/daemon.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <fstream>

#include "base/text.h"

namespace gpuwhy {
namespace {

std::atomic<const Channel*> crash_listener;
uint32_t crash_message = 0;

void report_crash(int signal) {
  const auto number = static_cast<char>(signal);
  if (const Channel* client = crash_listener.exchange(nullptr)) client->send(crash_message, {&number, 1});
  exit_daemon();
}

// So that no pipe of a client stays open, and no disk of one stays busy.
void leave_surroundings() {
  std::fflush(nullptr);
  const int nothing = ::open("/dev/null", O_RDWR);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nothing, standard);
  if (nothing > STDERR_FILENO) ::close(nothing);
  std::ignore = ::chdir("/");
}

void close_all_but(int kept) {
  std::vector<int> open;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    open.push_back(parse_number<int>(entry.path().filename().native()).value_or(kept));
  }
  for (const int number : open) {
    if (number > STDERR_FILENO && number != kept) ::close(number);
  }
}

bool set_lock(const Descriptor& file, int command, short type, uint64_t number) {
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(number >> 2), .l_len = 1};
  int result = 0;
  while ((result = ::fcntl(file.get(), command, &range)) != 0 && errno == EINTR) {
  }
  return result == 0;
}

}  // namespace

Result<void> start_daemon(const Path& socket, const char* name, const std::function<void(const Listener&)>& serve) {
  std::fflush(nullptr);  // or the daemon would write what is buffered a second time
  std::array<int, 2> ready{};
  const pid_t child = ::pipe2(ready.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  if (child < 0) return fail("cannot start {}: {}; close other programs and try again", name, std::strerror(errno));
  if (child == 0) {
    ::setsid();
    ::prctl(PR_SET_NAME, name);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_DFL);
    std::signal(SIGPIPE, SIG_IGN);
    close_all_but(ready[1]);
    leave_surroundings();
    const Result<Listener> listener = Listener::create(socket);
    if (!listener) std::ignore = ::write(ready[1], listener.error().message.data(), listener.error().message.size());
    ::close(ready[1]);
    if (listener) serve(*listener);
    exit_daemon();
  }
  ::close(ready[1]);
  const Descriptor news(ready[0]);
  std::string error(4096, '\0');
  error.resize(std::max<ssize_t>(::read(news.get(), error.data(), error.size()), 0));
  if (!error.empty()) return std::unexpected(Error{error});
  return {};
}

void exit_daemon() {
  ::_exit(0);
}

void send_with_surroundings(const Channel& channel, uint32_t tag, std::string_view body) {
  const Descriptor folder(::open(".", O_PATH | O_DIRECTORY | O_CLOEXEC));
  const Descriptor errors(::fcntl(STDERR_FILENO, F_GETFD) >= 0 ? ::dup(STDERR_FILENO) : ::open("/dev/null", O_WRONLY));
  channel.send(tag, body, std::array{folder.get(), errors.get()});
}

ClientSurroundings::ClientSurroundings(const Channel& client, const Message& request, uint32_t crash_tag) {
  if (request.descriptors.size() == 2) {
    std::ignore = ::fchdir(request.descriptors[0].get());
    // What a driver or a layer prints must stay out of the answer.
    for (const int output : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(request.descriptors[1].get(), output);
  }
  crash_message = crash_tag;
  crash_listener = &client;
#ifndef __SANITIZE_ADDRESS__  // whose own report says more
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) std::signal(signal, report_crash);
#endif
  std::signal(SIGABRT, report_crash);
}

ClientSurroundings::~ClientSurroundings() {
  crash_listener = nullptr;
  leave_surroundings();
}

Result<Locks> Locks::open(const Path& path) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file.get() < 0) return write_failure(path, errno);
  return Locks(std::move(file));
}

void Locks::lock(uint64_t number) const {
  set_lock(file_, F_OFD_SETLKW, F_WRLCK, number);
}

bool Locks::try_lock(uint64_t number) const {
  return set_lock(file_, F_OFD_SETLK, F_WRLCK, number);
}

void Locks::unlock(uint64_t number) const {
  set_lock(file_, F_OFD_SETLK, F_UNLCK, number);
}

Result<void> make_private_folder(const Path& path) {
  struct stat status{};
  if ((::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) || ::lstat(path.c_str(), &status) != 0) {
    return fail("cannot create {}: {}; set TMPDIR to a folder that you may write to", path.string(),
                std::strerror(errno));
  }
  if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & 077) != 0) {
    return fail("{} is not a folder that only you can enter; remove it, or set TMPDIR to another", path.string());
  }
  return {};
}

uint64_t user_number() {
  return ::geteuid();
}

std::string file_identity(const Path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return {};
  // The time of change cannot be set back, as that of modification can.
  return std::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

std::string inherited_identity() {
  const mode_t mask = ::umask(0);
  ::umask(mask);
  rlimit file_size{};
  rlimit memory{};
  ::getrlimit(RLIMIT_FSIZE, &file_size);
  ::getrlimit(RLIMIT_AS, &memory);
  std::error_code ignored;
  return std::format("{} {} {} {} {}", mask, file_size.rlim_cur, memory.rlim_cur,
                     std::filesystem::read_symlink("/proc/self/ns/mnt", ignored).string(),
                     file_identity("/proc/self/exe"));
}

uint64_t machine_memory_bytes() {
  const uint64_t installed = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  uint64_t limit = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(limit, installed) : installed;
}

uint64_t resident_bytes() {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * ::sysconf(_SC_PAGESIZE);
}

}  // namespace gpuwhy
