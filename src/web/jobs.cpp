#include "web/jobs.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <list>

#include "base/channel.h"
#include "base/child.h"
#include "base/interrupt.h"

namespace gpuwhy::web {
namespace {

enum Tag : uint32_t { job_tag, notice_tag, progress_tag, bytes_tag, answer_tag, refusal_tag };

constexpr double look_seconds = 0.05;
constexpr double longest_request_seconds = 20;

struct Running {
  Channel channel;
  Path scratch;
  pid_t process = 0;

  // The server waits only briefly, to see whether anybody still listens. A wait that ends within a message would lose
  // its start, so an empty one, which arrives whole, comes first.
  void send(Tag tag, std::string_view body) const {
    channel.send(notice_tag, "");
    channel.send(tag, body);
  }
};

// Gives 0 in the child, which gets `signal` when its parent ends.
Result<pid_t> fork_dependent(int signal) {
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) return fail("cannot start a process: {}; close other programs and try again", std::strerror(errno));
  if (child > 0) return child;
  ::prctl(PR_SET_PDEATHSIG, signal);
  if (::getppid() != parent) ::_exit(1);
  return 0;
}

Result<Reply> attempt(const Running& job, const Jobs::Work& work) try {
  const auto request = job.channel.receive(longest_request_seconds);
  if (!request) return fail("the question did not arrive; try again");
  std::error_code error;
  if (create_directory(job.scratch, error); error) return write_failure(job.scratch, error.value());
  return work(Json::parse(request->body), job.scratch, [&](std::string_view line) { job.send(progress_tag, line); });
} catch (const std::bad_alloc&) {
  return fail("there is not enough memory for the answer; ask for less of it");
} catch (const Json::exception& error) {
  return fail("the file holds something unexpected ({}); copy it again from its source, or capture again",
              error.what());
}

[[noreturn]] void run_job(const Running& job, const Jobs::Work& work) noexcept {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_DFL);
  if (const Result<Reply> reply = attempt(job, work)) {
    if (!reply->bytes.empty()) job.send(bytes_tag, reply->bytes);
    job.send(answer_tag, reply->json);
  } else {
    job.send(refusal_tag, reply.error().message);
  }
  ::_exit(0);
}

bool has_ended(const Running& job) {
  int status = 0;
  if (::waitpid(job.process, &status, WNOHANG) == 0) {
    if (job.channel.is_closed()) ::kill(job.process, SIGTERM);
    return false;
  }
  if (const Ending ending = Ending::from_wait_status(status); !ending.clean())
    job.send(refusal_tag, std::format("the process that was answering {}; try again", ending.describe()));
  std::error_code ignored;
  remove_all(job.scratch, ignored);
  return true;
}

[[noreturn]] void fork_jobs(const Listener& listener, const Path& folder, const Jobs::Work& work) noexcept {
  const InterruptGuard guard;
  std::list<Running> running;
  for (uint64_t count = 0; InterruptGuard::check(); running.remove_if(has_ended)) {
    std::optional<Channel> channel = listener.accept(running.empty() ? 10 * look_seconds : look_seconds);
    if (!channel) continue;
    Running job{*std::move(channel), folder / std::to_string(++count)};
    if (const Result<pid_t> process = fork_dependent(SIGTERM); !process) {
      job.send(refusal_tag, process.error().message);
    } else if (*process == 0) {
      running.clear();
      run_job(job, work);
    } else {
      job.process = *process;
      running.push_back(std::move(job));
    }
  }
  std::error_code ignored;
  remove_all(folder, ignored);
  ::_exit(0);
}

}  // namespace

Result<std::unique_ptr<Jobs>> Jobs::start(const Path& folder, const Work& work) {
  keep_child_statuses();
  const Path socket = folder / "jobs";
  const Listener listener = TRY(Listener::create(socket));
  const pid_t process = TRY(fork_dependent(SIGTERM));
  if (process == 0) fork_jobs(listener, folder, work);
  return std::unique_ptr<Jobs>(new Jobs(socket, process));
}

Jobs::~Jobs() {
  ::kill(process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

Result<Reply> Jobs::run(const Json& job, const Listen& listen) const {
  const auto lost = [] { return fail("the viewer can no longer start work; run `gpuwhy view` again"); };
  const std::optional<Channel> channel = Channel::connect(socket_);
  if (!channel) return lost();
  channel->send(job_tag, json_text(job));
  for (Reply reply;;) {
    if (const auto notice = channel->receive(2 * look_seconds); !notice && notice.error() == Channel::Lapse::silent) {
      if (listen("")) continue;
      break;
    }
    auto message = channel->receive(longest_request_seconds);
    if (!message) return lost();
    if (message->tag == refusal_tag) return std::unexpected(Error{std::move(message->body)});
    if (message->tag == answer_tag) return Reply{std::move(message->body), std::move(reply.bytes)};
    if (message->tag == bytes_tag) reply.bytes = std::move(message->body);
    if (message->tag == progress_tag && !listen(message->body)) break;
  }
  return fail("the question was withdrawn; ask it again");
}

}  // namespace gpuwhy::web
