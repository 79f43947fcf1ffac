#include "base/tool.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuwhy {

Result<ToolRun> run_tool(const std::vector<std::string>& command, const Path& scratch) {
  const File output = TRY(File::create_scratch(scratch));
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  keep_child_statuses();
  pid_t process = 0;
  const int error = ::posix_spawnp(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail("{} cannot be run ({}); install it", command[0], std::strerror(error));
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(process, &status, 0));
  Bytes text(TRY(output.size()));
  TRY(output.read_at(0, text));
  return ToolRun{Ending::from_wait_status(status), std::string(as_text(text))};
}

Path temporary_root() {
  std::error_code error;
  const Path root = std::filesystem::temp_directory_path(error);
  return error ? "/tmp" : root;
}

}  // namespace gpuwhy
