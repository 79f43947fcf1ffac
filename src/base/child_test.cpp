#include "base/child.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>

#include "base/interrupt.h"

namespace gpuwhy {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Text = Result<std::string>;

std::string error_of(const std::function<Text()>& work, std::optional<double> timeout_seconds = std::nullopt) {
  const Text result = run_in_child(work, "the work", timeout_seconds);
  return result ? "no error" : result.error().message;
}

TEST(Child, BringsBackAnyBytesAndChangesNothingHere) {
  std::string text(3'000'000, '\0');
  for (size_t i = 0; i < text.size(); ++i) text[i] = static_cast<char>(i % 251);
  const Text result = run_in_child([&]() -> Text { return std::exchange(text, "changed"); }, "the work");
  EXPECT_TRUE(result == text);
  EXPECT_EQ(run_in_child([]() -> Text { return ""; }, "the work"), "");
}

TEST(Child, BringsBackAnError) {
  EXPECT_EQ(error_of([]() -> Text { return fail("cause; step"); }), "cause; step");
}

TEST(Child, EveryOtherEndingIsAnError) {
  std::signal(SIGCHLD, SIG_IGN);  // as a careless parent may leave it
  EXPECT_THAT(error_of([]() -> Text { std::abort(); }), StartsWith("the work was ended by SIGABRT"));
  EXPECT_THAT(error_of([]() -> Text { ::_exit(0); }), StartsWith("the work exited with status 0 before it finished"));
  EXPECT_THAT(error_of([]() -> Text { throw std::runtime_error("thrown"); }), HasSubstr("thrown"));
  EXPECT_THAT(error_of([]() -> Text { ::_exit(::pause()); }, 0.05), HasSubstr("did not finish within 0.05 s"));
}

TEST(Child, EndsWhenAGuardedParentIsInterrupted) {
  const InterruptGuard guard;
  const auto work = []() -> Text {
    ::kill(::getppid(), SIGTERM);
    return std::to_string(::sleep(20));
  };
  EXPECT_THAT(error_of(work), StartsWith("interrupted"));
}

TEST(Child, ACrashIsSeenWhileAGrandchildHoldsThePipe) {
  std::array<int, 2> leash{};
  ASSERT_EQ(::pipe(leash.data()), 0);
  const auto work = [&]() -> Text {
    char byte = 0;
    ::close(leash[1]);
    if (::fork() == 0) ::_exit(static_cast<int>(::read(leash[0], &byte, 1)));
    std::abort();
  };
  EXPECT_THAT(error_of(work, 20), HasSubstr("SIGABRT"));
  ::close(leash[0]);
  ::close(leash[1]);
}

TEST(Child, DiesWithItsParent) {
  // The reader sees the end of this pipe only when every process that holds it is gone.
  std::array<int, 2> held{};
  ASSERT_EQ(::pipe(held.data()), 0);
  const auto outlive_parent = [&]() -> Text {
    ::kill(::getppid(), SIGKILL);
    ::sleep(10);
    ::_exit(static_cast<int>(::write(held[1], "!", 1)));
  };
  EXPECT_THAT(error_of([&] { return run_in_child(outlive_parent, "the orphan"); }), HasSubstr("SIGKILL"));
  ::close(held[1]);
  char byte = 0;
  EXPECT_EQ(::read(held[0], &byte, 1), 0);
  ::close(held[0]);
}

TEST(Child, BufferedOutputIsWrittenOnce) {
  testing::internal::CaptureStdout();
  std::fputs("parent ", stdout);
  const Text result = run_in_child([]() -> Text { return std::to_string(std::fputs("child", stdout)); }, "the work");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "parent child");
  EXPECT_TRUE(result);
}

}  // namespace
}  // namespace gpuwhy
