#include "crash/blame.h"

#include <gmock/gmock.h>

namespace gpuwhy::crash {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr uint64_t base = 0x100000000;
constexpr uint64_t mib = 1 << 20;

Resource buffer(const char* name, uint64_t address, uint64_t size, double bound, double destroyed = never) {
  static uint64_t last_id = 0;
  return {.id = ++last_id,
          .name = name,
          .type = "buffer",
          .size = size,
          .destroyed = destroyed,
          .ranges = {{address, size, 0, bound, destroyed}}};
}

struct Judged {
  PageFault fault;
  std::vector<std::string> related;
  std::vector<std::string> others;
};

Judged judged(PageFault fault, std::vector<Resource> resources, const std::vector<uint64_t>& given = {}) {
  fault.ms = 100;
  Crash crash{.resources = std::move(resources)};
  blame_fault(crash, fault, given);
  Judged result{crash.fault.value_or(fault), {}, crash.notes};
  for (const Resource& one : crash.resources) {
    if (!one.relation.empty()) result.related.push_back(one.name + " " + one.relation);
  }
  return result;
}

TEST(Blame, TheOnlyOccupantIsConfirmed) {
  const auto [fault, related, others] =
      judged({base + 8},
             {buffer("New", base, 64, 50, 91), buffer("Far", base + 9 * mib, 64, 1), buffer("Next", base, 64, 120)});
  EXPECT_EQ(fault.verdict, "buffer \"New\" was used 9 ms after it was destroyed");
  EXPECT_TRUE(fault.confirmed);
  EXPECT_THAT(related, ElementsAre("New covered", "Next covered-later"));
}

TEST(Blame, OfSeveralOccupantsTheLastIsOnlyTheLikeliest) {
  const auto [fault, related, others] =
      judged({base + 8}, {buffer("Old", base, mib, 1, 2), buffer("New", base, 64, 50, 91)}, {base});
  EXPECT_THAT(related, ElementsAre("New covered", "Old covered"));
  EXPECT_FALSE(fault.confirmed);
  EXPECT_THAT(others, ElementsAre("Or else buffer \"Old\" was used 98 ms after it was destroyed."));
}

TEST(Blame, WhatIsDestroyedAfterTheFaultWasAlive) {
  EXPECT_THAT(judged({base}, {buffer("Kept", base, 64, 1, 150)}).fault.verdict, HasSubstr("which is alive"));
}

TEST(Blame, AnOverrunIntoAFreedPlaceIsToldByThePointerThatWasGiven) {
  const std::vector resources{buffer("Live", base, 4096, 5), buffer("Dead", base + 4096, 2 * mib, 1, 90)};
  const PageFault near{base + 4096 + 128};
  EXPECT_EQ(judged(near, resources, {base}).fault.verdict, "the access is 128 bytes past the end of buffer \"Live\"");
  EXPECT_FALSE(judged(near, resources, {base}).fault.confirmed);
  EXPECT_TRUE(judged(near, resources, {base + 4096}).fault.confirmed);
  for (const std::vector<uint64_t>& given : {std::vector<uint64_t>{}, {base}}) {
    const auto [fault, related, others] = judged({base + 4096 + mib}, resources, given);
    EXPECT_EQ(fault.verdict, "buffer \"Dead\" was used 10 ms after it was destroyed");
    EXPECT_FALSE(fault.confirmed);
    EXPECT_THAT(others, ElementsAre(HasSubstr("1048576 bytes past the end of buffer \"Live\"")));
  }
}

TEST(Blame, OfTwoPointersEitherMayHaveOverrun) {
  const std::vector resources{buffer("Output", base, 4096, 5), buffer("Input", base + 4096, 4096, 5)};
  EXPECT_TRUE(judged({base + 8192}, resources, {base}).fault.confirmed);
  const auto [fault, related, others] = judged({base + 8192}, resources, {base, base + 4096});
  EXPECT_FALSE(fault.confirmed);
  EXPECT_THAT(others, ElementsAre(HasSubstr("\"Output\"")));
}

TEST(Blame, APointerIntoSomethingAliveIsNotStale) {
  const auto [fault, related, others] =
      judged({base + 8192}, {buffer("Dead", base, mib, 1, 2), buffer("Live", base, 4096, 5)}, {base});
  EXPECT_EQ(related.at(0), "Live ends-before");
  EXPECT_FALSE(fault.confirmed);
}

TEST(Blame, ARoundedAddressGivesARange) {
  EXPECT_THAT(judged({base + 4096, 4096}, {buffer("Live", base, 4000, 5)}).fault.verdict,
              HasSubstr("96 to 4191 bytes past"));
  EXPECT_THAT(judged({base, 4096}, {buffer("Dead", base + 256, 16, 5, 6)}).related, ElementsAre("Dead covered"));
}

TEST(Blame, NothingIsBlamedWithoutEvidence) {
  const std::vector resources{buffer("Live", base, 4096, 5)};
  for (const auto& [address, words] : {std::pair<uint64_t, const char*>{16, "null pointer"},
                                       {2 * base, "wild pointer"},
                                       {0xbeefde001000, "descriptor index"}}) {
    const auto [fault, related, others] = judged({address}, resources);
    EXPECT_THAT(fault.verdict, HasSubstr(words));
    EXPECT_TRUE(related.empty());
  }
  EXPECT_THAT(judged({base - 16}, resources).fault.verdict, HasSubstr("16 bytes before the start"));
}

}  // namespace
}  // namespace gpuwhy::crash
