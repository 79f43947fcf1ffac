#include "import/source_lines.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <sstream>

#include "base/child.h"
#include "base/text.h"

namespace gpuwhy::import {
namespace {

// Through files, which cannot fill up and block as pipes can.
Result<std::string> run_tool(const Path& tool, const Path& module, std::string_view input, const Path& folder) {
  File in = TRY(File::create_scratch(folder));
  TRY(in.append(text_bytes(input)));
  const File out = TRY(File::create_scratch(folder));
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, in.descriptor(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDOUT_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::array<const char*, 8> arguments{tool.c_str(), "--addresses", "--functions", "--inlines",
                                       "--demangle", "--exe",       module.c_str()};
  // An empty environment keeps its words in English, and keeps it from asking a debuginfod server.
  std::array<char*, 1> environment{};
  keep_child_statuses();
  pid_t process = 0;
  const int error = ::posix_spawnp(&process, tool.c_str(), &actions, nullptr, const_cast<char**>(arguments.data()),
                                   environment.data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail("addr2line cannot be run ({}); install binutils", std::strerror(error));
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(process, &status, 0));
  if (const Ending ending = Ending::from_wait_status(status); !ending.clean()) {
    return fail("addr2line {} on {}; try it on that file yourself", ending.describe(), module.string());
  }
  Bytes output(TRY(out.size()));
  TRY(out.read_at(0, output));
  return std::string(as_text(output));
}

// `place` is "FILE:LINE", perhaps with " (discriminator N)". A question mark stands for what is not known.
capture::StackFrame frame_from(const std::string& function, std::string_view place) {
  place = place.substr(0, place.rfind(" (discriminator "));
  const size_t colon = place.rfind(':');
  capture::StackFrame frame{.function = function != "??" ? function : "",
                            .line = parse_number<uint32_t>(place.substr(colon + 1)).value_or(0)};
  if (frame.line != 0) frame.file = Path(place.substr(0, colon)).lexically_normal();
  return frame;
}

}  // namespace

Result<std::map<uint64_t, capture::Callstack>> source_lines(const Path& tool, const Path& module,
                                                            const std::set<uint64_t>& addresses, const Path& folder) {
  std::string input;
  // Twice, because the first answer for a static function that was inlined bears its caller's name.
  for (const uint64_t address : addresses) input += std::format("{0:#x}\n{0:#x}\n", address);
  // Each address comes back on a line, then two lines for each function: its name and its place.
  std::istringstream output(TRY(run_tool(tool, module, input, folder)));
  std::map<uint64_t, capture::Callstack> found;
  uint64_t address = 0;
  for (std::string line, place; std::getline(output, line);) {
    if (line.starts_with("0x")) {
      address = std::strtoull(line.c_str(), nullptr, 16);
      found.erase(address);
    } else if (std::getline(output, place)) {
      found[address].push_back(frame_from(line, place));
    }
  }
  std::erase_if(found, [](const auto& entry) { return entry.second.back().line == 0; });
  return found;
}

}  // namespace gpuwhy::import
