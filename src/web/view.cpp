#include "web/view.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "base/child.h"
#include "base/interrupt.h"
#include "base/tool.h"
#include "ops/device_job.h"
#include "ops/table.h"
#include "web/http.h"

namespace gpuwhy::web {
namespace {

using ops::Type;

// The page makes edits of its own, which a `--replace` under them would contradict.
ops::Params viewer_device_params() {
  ops::Params params = ops::device_params();
  std::erase_if(params, [](const ops::Param& param) { return param.name == "replace"; });
  return params;
}

// In a child, since an import may start threads or take much memory. It is kept in the cache.
Result<void> check_readable(const Path& file, const ops::Front& front) {
  const auto read = [&]() -> Result<std::string> {
    const Json arguments{{"file", file.string()}};
    const Result<ops::Answer> info = ops::run(*ops::find_operation("info"), arguments, front);
    if (info || ops::run(*ops::find_operation("crash"), arguments, front)) return "";
    return std::unexpected(info.error());
  };
  return run_in_child(read, "reading the file").transform([](const std::string&) {});
}

// In a session of its own, so that Ctrl-C here leaves the browser open.
bool open_browser(std::string address) {
  if (std::getenv("DISPLAY") == nullptr && std::getenv("WAYLAND_DISPLAY") == nullptr) return false;
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  std::string program = "xdg-open";
  const std::array<char*, 3> words{program.data(), address.data(), nullptr};
  pid_t process = 0;
  const int error = ::posix_spawnp(&process, words[0], &actions, &attributes, words.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  return error == 0;
}

}  // namespace

const ops::Operation& view_command() {
  static const ops::Operation command{
      .name = "view",
      .summary = "Look at a capture, an export or a crash in the browser",
      .details =
          "It prints an address and serves until Ctrl-C. It listens on 127.0.0.1 alone, and answers only to the "
          "token in that address. From another machine, forward the port with `ssh -L`.",
      .returns = "`url`, as soon as it listens",
      .params = ops::Params{{"file", Type::path, "FILE", "the file to look at", true, true},
                            {"other", Type::path, "OTHER", "a second capture, to see side by side", true},
                            {.name = "port",
                             .type = Type::integer,
                             .value = "N",
                             .help = "listen on this port (default: any that is free)",
                             .most = UINT16_MAX},
                            {"no_open", Type::flag, "", "do not open a browser"}} +
                viewer_device_params()};
  return command;
}

Result<void> view(const Json& arguments, const ops::Front& front,
                  const std::function<Result<void>(const std::string& address)>& announce) {
  const ops::Args args = TRY(ops::Args::check(view_command().params, arguments));
  Subject subject;
  for (const char* name : {"file", "other"}) {
    if (args.has(name)) TRY(check_readable(subject.files.emplace_back(*args.text(name)), front));
  }
  for (const ops::Param& param : viewer_device_params()) {
    if (args.has(param.name)) subject.device_arguments[param.name] = args.values()[param.name];
  }
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(temporary_root() / "view", "gpuwhy-view-"));
  subject.folder = absolute(folder.path());
  const std::unique_ptr<Jobs> jobs = TRY(Jobs::start(subject.folder, std::bind_front(answer_question, subject)));

  const InterruptGuard guard;
  Admission admission;
  Desk desk(subject.files, *jobs);
  return serve_http(args.integer("port").value_or(0), admission, desk, [&](int port) -> Result<void> {
    const std::string start = std::format("http://127.0.0.1:{}/?token=", port);
    TRY(announce(start + admission.token()));
    if (args.has("no_open") || !open_browser(start + admission.ticket()))
      front.progress(
          std::format("open that in a browser; from another machine, first `ssh -L {0}:127.0.0.1:{0} HOST`", port));
    front.progress("Ctrl-C ends the viewer");
    return {};
  });
}

}  // namespace gpuwhy::web
