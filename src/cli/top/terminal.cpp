#include "cli/top/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

namespace gpuwhy::cli {
namespace {

void put(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace

bool Terminal::is_there() {
  const char* kind = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe)
  // In the background, setting it up would stop us.
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return ::isatty(STDOUT_FILENO) != 0 && ::isatty(STDIN_FILENO) != 0 && (foreground < 0 || foreground == ::getpgrp()) &&
         (kind == nullptr || std::string_view(kind) != "dumb");
}

Terminal::Terminal() : keyboard_(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) {
  ::dup2(Descriptor(::open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), STDIN_FILENO);
  ::tcgetattr(keyboard_.get(), &settings_);
  termios raw = settings_;
  raw.c_lflag &= ~(ICANON | ECHO | ISIG);
  raw.c_cc[VMIN] = raw.c_cc[VTIME] = 0;
  ::tcsetattr(keyboard_.get(), TCSANOW, &raw);
  // The other screen, with no cursor and no wrapping.
  put("\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[2J");
}

Terminal::~Terminal() {
  put("\x1b[0m\x1b[2J\x1b[H\x1b[?7h\x1b[?25h\x1b[?1049l");
  ::tcsetattr(keyboard_.get(), TCSAFLUSH, &settings_);
  ::dup2(keyboard_.get(), STDIN_FILENO);
}

std::vector<std::string> Terminal::keys() const {
  std::array<char, 256> bytes{};
  std::string_view rest(bytes.data(), std::max<ssize_t>(::read(keyboard_.get(), bytes.data(), bytes.size()), 0));
  std::vector<std::string> all;
  while (!rest.empty()) {
    const bool is_sequence = rest.starts_with("\x1b[") || rest.starts_with("\x1bO");
    const size_t length = is_sequence ? std::min(rest.find_first_not_of("0123456789;", 2), rest.size() - 1) + 1 : 1;
    std::string& key = all.emplace_back(rest.substr(0, length));
    if (is_sequence) key[1] = '[';
    rest.remove_prefix(length);
  }
  return all;
}

std::pair<int, int> Terminal::size() {
  winsize size{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return {size.ws_col > 0 ? size.ws_col : 80, size.ws_row > 0 ? size.ws_row : 24};
}

void Terminal::show(const std::string& screen) {
  if (std::exchange(shown_, screen) != screen) put("\x1b[H" + screen);
}

}  // namespace gpuwhy::cli
