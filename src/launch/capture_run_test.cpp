#include "launch/capture_run.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "launch/testing/scratch.h"

namespace gpuwhy::launch {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class CaptureRunTest : public ScratchTest {
 protected:
  CaptureRunTest() { std::filesystem::create_directory(request.folder); }

  // In `script`, $LAYER is testing/pretend_layer.cpp and $CAPTURE completes a capture.
  Result<CaptureRun> run(const std::string& script) {
    request.command = {"sh", "-c", script};
    return run_under_layer(request, installation);
  }

  std::string error_of(const std::string& script) {
    const Result<CaptureRun> result = run(script);
    return result ? "no error" : result.error().message;
  }

  std::string error_starting(const std::string& program) {
    request.command = {program};
    const Result<CaptureRun> result = run_under_layer(request, installation);
    return result ? "no error" : result.error().message;
  }

  // Of the process whose id the script wrote to a file. A zombie does not count, as a container may have no reaper.
  bool alive(const char* file) {
    const std::string status = read(Path("/proc") / std::to_string(std::stoi(read(root / file))) / "stat");
    return !status.empty() && !status.contains(") Z ");
  }

  static bool eventually(const std::function<bool()>& condition) {
    for (int i = 0; i < 2000 && !condition(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return condition();
  }

  std::string layer = helpers / "pretend_layer";
  CaptureRequest request{.cwd = root,
                         .environment = {"LAYER=" + layer, "CAPTURE=" + layer + " 1 1 12 12 1 captured 7.journal",
                                         "VK_DRIVER_FILES=none.json"},
                         .trigger = {.first = 10, .count = 2},
                         .timeout_seconds = 30,
                         .folder = root / "capture"};
};

TEST_F(CaptureRunTest, GivesTheJournalAndEndsEveryDescendant) {
  const Result<CaptureRun> result = run(R"(
    echo $$ > wrapper
    sleep 60 & echo $! > child
    (setsid sleep 60 & echo $! > daemon)
    trap '' TERM
    sleep 60 & echo $! > stubborn
    $CAPTURE; wait)");
  ASSERT_TRUE(result) << result.error().message;
  EXPECT_EQ(result->journal, request.folder / "7.journal");
  EXPECT_EQ(read(result->journal), "2 from 10");
  for (const char* process : {"wrapper", "child", "daemon", "stubborn"}) EXPECT_FALSE(alive(process)) << process;
}

TEST_F(CaptureRunTest, LetsTheProgramTidyUpAndSparesOurOtherChildren) {
  const pid_t bystander = ::fork();
  if (bystander == 0) ::_exit(::pause());
  EXPECT_TRUE(run("trap 'echo tidy > note; exit' TERM; sleep 60 & $CAPTURE; wait"));
  EXPECT_EQ(read(root / "note"), "tidy\n");
  EXPECT_EQ(::waitpid(bystander, nullptr, WNOHANG), 0);
  ::kill(bystander, SIGKILL);
  ::waitpid(bystander, nullptr, 0);
}

TEST_F(CaptureRunTest, FollowsAProgramThatItsWrapperLeftInTheBackground) {
  EXPECT_TRUE(run("(sleep 0.2; $CAPTURE) & exit 0"));
  EXPECT_THAT(error_of("(sleep 0.2; $LAYER 1 1 3 3 0; exit 5) & exit 0"), HasSubstr("status 5 before frame 10"));
}

TEST_F(CaptureRunTest, KeepRunningLeavesTheProgram) {
  request.keep_running = true;
  ASSERT_TRUE(run("echo $$ > program; $CAPTURE; exec sleep 60"));
  ASSERT_TRUE(alive("program"));
  ::kill(std::stoi(read(root / "program")), SIGKILL);
}

TEST_F(CaptureRunTest, InterruptionEndsTheProgramEvenWithKeepRunning) {
  request.keep_running = true;
  for (const char* signal : {"INT", "TERM"}) {
    EXPECT_THAT(error_of(std::format("echo $$ > program; kill -{} {}; exec sleep 60", signal, ::getpid())),
                HasSubstr("interrupted"));
    EXPECT_FALSE(alive("program"));
  }
  request.keep_running = false;
  EXPECT_TRUE(run("$CAPTURE")) << "an interruption is forgotten afterwards";
}

TEST_F(CaptureRunTest, TheProgramEndsEvenIfWeAreKilled) {
  const pid_t launcher = ::fork();
  if (launcher == 0) ::_exit(run("echo $$ > draft; mv draft program; exec sleep 60").has_value());
  const bool started = eventually([&] { return std::filesystem::exists(root / "program"); });
  ::kill(launcher, SIGKILL);
  ::waitpid(launcher, nullptr, 0);
  ASSERT_TRUE(started);
  EXPECT_TRUE(eventually([&] { return !alive("program"); }));
}

TEST_F(CaptureRunTest, TheProgramGetsDefaultSignalsAndOurProcessGroup) {
  sigset_t blocked;
  ::sigemptyset(&blocked);
  ::sigaddset(&blocked, SIGUSR1);
  ::sigprocmask(SIG_BLOCK, &blocked, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_IGN);
  std::signal(SIGHUP, SIG_DFL);
  // No shell, which would tidy the signals itself.
  request.command = {"cp", "/proc/self/status", "/proc/self/stat", "."};
  EXPECT_FALSE(run_under_layer(request, installation));
  std::signal(SIGPIPE, SIG_DFL);
  ::sigprocmask(SIG_UNBLOCK, &blocked, nullptr);

  // The C library keeps signals 32 and 33 to itself.
  EXPECT_THAT(read(root / "status"),
              AllOf(HasSubstr("SigBlk:\t0000000000000000"), testing::ContainsRegex("SigIgn:\t0000000[01][08]0000000")));
  EXPECT_THAT(read(root / "stat"), HasSubstr(std::format(" {} {} ", ::getpgrp(), ::getsid(0))));
}

TEST_F(CaptureRunTest, TheProgramGetsTheLayerAndTheUsersVariables) {
  request.environment.insert(request.environment.end(), {"XDG_DATA_DIRS=", "GPUWHY_NO_LAYER=1", "MINE=a=b"});
  ASSERT_TRUE(run("env > variables; $CAPTURE"));
  const std::string data = installation.data_folder();
  EXPECT_THAT(read(root / "variables"),
              AllOf(HasSubstr("XDG_DATA_DIRS=" + data + ":/usr/local/share:/usr/share\n"), HasSubstr("MINE=a=b\n"),
                    HasSubstr("GPUWHY_LAYER=1\n"), Not(HasSubstr("GPUWHY_NO_LAYER"))));

  request.environment.emplace_back("NO_VALUE");
  EXPECT_THAT(error_of("$CAPTURE"), HasSubstr("NAME=VALUE"));
}

TEST_F(CaptureRunTest, StandardOutputCanBeKeptClean) {
  for (const bool moved : {false, true}) {
    request.stdout_to_stderr = moved;
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const bool captured = run("echo hello; $CAPTURE").has_value();
    EXPECT_EQ(testing::internal::GetCapturedStderr(), moved ? "hello\n" : "");
    EXPECT_EQ(testing::internal::GetCapturedStdout(), moved ? "" : "hello\n");
    EXPECT_TRUE(captured);
  }
}

TEST_F(CaptureRunTest, SaysWhyAProgramCannotStart) {
  write(root / "plain", "#!/bin/sh\n");
  write(root / "foreign", "#!/no/such/interpreter\n");
  std::filesystem::permissions(root / "foreign", std::filesystem::perms::owner_all);
  EXPECT_THAT(error_starting("no-such-program"), HasSubstr("not found in PATH; install it"));
  EXPECT_THAT(error_starting("plain"), HasSubstr("write it as ./plain"));
  EXPECT_THAT(error_starting("./absent"), HasSubstr("not found; check the path"));
  EXPECT_THAT(error_starting("./plain"), HasSubstr("not executable"));
  EXPECT_THAT(error_starting("./foreign"), HasSubstr("interpreter is missing"));
  EXPECT_THAT(error_starting("./capture"), HasSubstr("it is a folder"));
  request.cwd = root / "absent";
  EXPECT_THAT(error_starting("true"), HasSubstr("cannot enter"));
  std::filesystem::remove(installation.layer_library());
  EXPECT_THAT(error_starting("true"), HasSubstr("layer is missing"));
}

TEST_F(CaptureRunTest, SaysHowFarAProgramGot) {
  EXPECT_THAT(error_of("exit 3"), HasSubstr("sh exited with status 3 and never used Vulkan"));
  EXPECT_THAT(error_of("$LAYER 1 0 0 0 0"), HasSubstr("made no Vulkan device"));
  EXPECT_THAT(error_of("$LAYER 1 1 0 40 0"), AllOf(HasSubstr("made 40 submits"), HasSubstr("--submit N")));
  EXPECT_THAT(error_of("$LAYER 1 1 4 4 0; kill -KILL $$"),
              HasSubstr("SIGKILL (Killed) before frame 10, having presented 4 frames"));
  EXPECT_THAT(error_of("$LAYER 1 1 10 10 1"), AllOf(HasSubstr("before frame 10"), HasSubstr("--frame 9 or lower")));
  EXPECT_THAT(error_of("$LAYER 1 1 10 10 1; kill -KILL $$"), HasSubstr("in the middle of the capture"));
  EXPECT_THAT(error_of("$LAYER 1 1 11 11 1"), AllOf(HasSubstr("in the middle"), HasSubstr("--frames 1")));
  EXPECT_THAT(error_of("$LAYER 1 1 50 50 0"), HasSubstr("before the capture could begin"));
  EXPECT_EQ(error_of("$LAYER 1 1 10 10 1 failed 'the disk is full; free some'; sleep 60"),
            "the disk is full; free some");
  request.trigger.unit = journal::Unit::submit;
  EXPECT_THAT(error_of("$LAYER 1 1 0 1 0"), HasSubstr("before submit 10, having made 1 submit;"));
}

TEST_F(CaptureRunTest, TimesOut) {
  request.timeout_seconds = 0.5;
  EXPECT_THAT(error_of("sleep 60 & echo $! > program; wait"), HasSubstr("timed out after 0.5 s: sh had not used"));
  EXPECT_FALSE(alive("program"));
}

TEST_F(CaptureRunTest, HintsOnceAtEachWaitThatMayNeverEnd) {
  std::vector<std::string> hints;
  request.hint_after_seconds = 0;
  request.progress = [&](std::string_view hint) {
    hints.emplace_back(hint);
    write(root / std::to_string(hints.size()), "");
  };
  EXPECT_TRUE(run(R"(
    await() { until [ -e $1 ]; do sleep 0.05; done; }
    $LAYER 1 1 0 40 0; await 1
    (await 2; $CAPTURE) &)"));
  EXPECT_THAT(hints, ElementsAre(HasSubstr("--submit"), HasSubstr("left running")));
}

}  // namespace
}  // namespace gpuwhy::launch
