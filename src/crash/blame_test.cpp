#include "crash/blame.h"

#include <gmock/gmock.h>

namespace gpuwhy::crash {
namespace {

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
};

Judged judged(PageFault fault, std::vector<Resource> resources, const std::vector<uint64_t>& given = {}) {
  fault.ms = 100;
  blame_fault(fault, resources, given);
  Judged result{fault, {}};
  for (const Resource& one : resources) {
    if (!one.relation.empty()) result.related.push_back(one.name + " " + one.relation);
  }
  return result;
}

TEST(Blame, TheLastOccupantIsBlamedAndAllAreListed) {
  const auto [fault, related] =
      judged({base + 8}, {buffer("Old", base, mib, 1, 2), buffer("New", base, 64, 50, 91),
                          buffer("Far", base + 9 * mib, 64, 1), buffer("Next", base, 64, 120)});
  EXPECT_EQ(fault.verdict, "buffer \"New\" was used 9 ms after it was destroyed");
  EXPECT_TRUE(fault.confirmed);
  EXPECT_THAT(related, testing::ElementsAre("New covered", "Next covered-later", "Old covered"));
}

TEST(Blame, WhatIsDestroyedAfterTheFaultWasAlive) {
  EXPECT_THAT(judged({base}, {buffer("Kept", base, 64, 1, 150)}).fault.verdict, HasSubstr("which is alive"));
}

TEST(Blame, AnOverrunIntoAFreedPlaceIsToldByThePointerThatWasGiven) {
  const std::vector resources{buffer("Live", base, 4096, 5), buffer("Dead", base + 4096, mib, 1, 90)};
  const PageFault fault{base + 4096 + 128};
  EXPECT_EQ(judged(fault, resources, {base}).fault.verdict,
            "the access is 128 bytes past the end of buffer \"Live\", where buffer \"Dead\" once lay");
  EXPECT_EQ(judged(fault, resources, {base + 4096}).fault.verdict,
            "buffer \"Dead\" was used 10 ms after it was destroyed");
  const PageFault unsure = judged(fault, resources).fault;
  EXPECT_THAT(unsure.verdict, HasSubstr("after it was destroyed, or else the access is 128 bytes past the end"));
  EXPECT_FALSE(unsure.confirmed);
}

TEST(Blame, APointerIntoSomethingAliveIsNotStale) {
  const auto [fault, related] =
      judged({base + 8192}, {buffer("Dead", base, mib, 1, 2), buffer("Live", base, 4096, 5)}, {base});
  EXPECT_EQ(related.at(0), "Live ends-before");
  EXPECT_FALSE(fault.confirmed);
}

TEST(Blame, ARoundedAddressGivesARange) {
  EXPECT_THAT(judged({base + 4096, 4096}, {buffer("Live", base, 4000, 5)}).fault.verdict,
              HasSubstr("96 to 4191 bytes past"));
  EXPECT_THAT(judged({base, 4096}, {buffer("Dead", base + 256, 16, 5, 6)}).related,
              testing::ElementsAre("Dead covered"));
}

TEST(Blame, NothingIsBlamedWithoutEvidence) {
  const std::vector resources{buffer("Live", base, 4096, 5)};
  for (const auto& [address, words] : {std::pair<uint64_t, const char*>{16, "null pointer"},
                                       {2 * base, "wild pointer"},
                                       {0xbeefde001000, "descriptor index"}}) {
    const auto [fault, related] = judged({address}, resources);
    EXPECT_THAT(fault.verdict, HasSubstr(words));
    EXPECT_TRUE(related.empty());
  }
  EXPECT_THAT(judged({base - 16}, resources).fault.verdict, HasSubstr("16 bytes before the start"));
}

}  // namespace
}  // namespace gpuwhy::crash
