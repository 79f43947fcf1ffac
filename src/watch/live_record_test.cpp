#include <gmock/gmock.h>

#include <random>

#include "base/wire.h"
#include "vulkan/codec/schema.h"
#include "watch/diagnosis.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace gpuwhy::watch {
namespace {

using flight::Block;
using flight::Entry;
using Kind = Entry::Kind;
using testing::ElementsAre;

// Builds a live record by hand. Each label's name is one letter.
class Builder {
 public:
  Builder() {
    header_->facts.crumbs = 16;
    header_->facts.tier = flight::Tier::edges;
  }

  // M is a mark, d a dispatch, ) ends a label, a capital of A to E begins one, and x executes `secondary`.
  flight::Offset commands(std::string_view program, flight::Crumb progress, flight::Offset secondary = 0) {
    header_->crumbs[++last_crumb_] = progress;
    WireWriter out;
    out.raw(bytes_of(flight::Commands{
        .crumb = last_crumb_, .entries = static_cast<uint32_t>(program.size()), .text_bytes = program.size()}));
    for (uint32_t at = 0; const char letter : program) {
      const Kind kind = letter == 'M'   ? Kind::mark
                        : letter == 'd' ? Kind::dispatch
                        : letter == ')' ? Kind::end_label
                        : letter == 'x' ? Kind::execute
                                        : Kind::begin_label;
      out.raw(bytes_of(Entry{kind, vulkan::schema::info(vulkan::Call::vkCmdDispatch).stable_id, {at++, 1}, secondary}));
    }
    out.raw(text_bytes(program));
    return add(Block::Kind::commands, out.bytes());
  }

  void batch(const std::vector<flight::Offset>& buffers, bool finished = false) {
    WireWriter out;
    out.raw(bytes_of(flight::BatchDetails{.queue = 1}));
    out.number(buffers.size());
    for (const flight::Offset buffer : buffers) out.number(buffer);
    out.raw(Bytes(3));
    header_->crumbs[++last_crumb_].finished = finished ? 1 : 0;
    const uint32_t slot = header_->facts.batch_slots++;
    header_->batches[slot] = {slot + 1, add(Block::Kind::batch, out.bytes()), last_crumb_};
  }

  [[nodiscard]] Bytes bytes() const {
    WireWriter all;
    all.raw(bytes_of(*header_));
    all.raw(heap_.bytes());
    return all.copy();
  }

  [[nodiscard]] crash::Crash crash(size_t cut_bytes = 0) const {
    File file = File::create_scratch(std::filesystem::temp_directory_path()).value();
    const Bytes all = bytes();
    file.append(ByteView(all).first(all.size() - cut_bytes)).value();
    const std::optional<LiveRecord> record = LiveRecord::open(std::move(file));
    return diagnose(record ? &*record : nullptr, {});
  }

  [[nodiscard]] std::vector<std::string> suspects() const {
    std::vector<std::string> paths;
    for (const crash::Suspect& one : crash().suspects) paths.push_back(one.path);
    return paths;
  }

 private:
  flight::Offset add(Block::Kind kind, ByteView contents) {
    const auto at = static_cast<flight::Offset>(sizeof(flight::Header) + heap_.size());
    heap_.raw(bytes_of(Block{static_cast<uint32_t>(sizeof(Block) + contents.size()), kind}));
    heap_.raw(contents);
    return at;
  }

  std::unique_ptr<flight::Header> header_ = std::make_unique<flight::Header>();
  WireWriter heap_;
  uint32_t last_crumb_ = 0;
};

TEST(Progress, SuspectsLieBetweenTheFinishedMarkAndTheOneAfterTheBegun) {
  Builder record;
  record.batch({record.commands("MAdM)BdM)CdM)DdM)", {8, 4})});
  EXPECT_THAT(record.suspects(), ElementsAre("B", "C"));
}

TEST(Progress, ALaterMarkFinishesEarlierBuffersAndLabelsCarryOver) {
  Builder record;
  record.batch({record.commands("AMd", {2, 2}), record.commands("BMdM))", {2, 2}), record.commands("CMd)", {})});
  EXPECT_THAT(record.suspects(), ElementsAre("A/B"));
  const std::vector<crash::CommandBuffer> buffers = record.crash().buffers;
  EXPECT_EQ(buffers.at(0).status, crash::Status::finished);
  EXPECT_EQ(buffers.at(2).status, crash::Status::not_started);
}

TEST(Progress, ABufferInFlightTwiceIsBlamedInItsFirstUnfinishedRun) {
  Builder record;
  const flight::Offset shared = record.commands("MAdM)BdM)", {4, 4});
  record.batch({shared}, true);
  record.batch({shared});
  record.batch({shared});
  EXPECT_THAT(record.suspects(), ElementsAre("B"));
  EXPECT_EQ(record.crash().buffers.size(), 2U);
}

TEST(Progress, ASecondaryThatRunsTwiceIsBlamedWhereThePrimaryIs) {
  Builder record;
  record.batch({record.commands("MAxM)BxM)", {4, 4}, record.commands("MCdM)DdM)", {4, 4}))});
  EXPECT_THAT(record.suspects(), ElementsAre("B/D"));
}

TEST(LiveRecord, ACutIsNoticed) {
  Builder record;
  record.batch({record.commands("MAdM)", {1, 1})});
  EXPECT_TRUE(record.crash().complete);
  for (const size_t cut : {size_t{1}, size_t{200}, sizeof(flight::Header) / 2}) {
    EXPECT_FALSE(record.crash(cut).complete);
    EXPECT_THAT(record.crash(cut).notes, testing::Contains(testing::HasSubstr("cut off")));
  }
}

TEST(LiveRecord, SeededMutations) {
  Builder record;
  record.batch({record.commands("MAxM)BxM)", {4, 4}, record.commands("MCdM)DdM)", {4, 4}))});
  const Bytes valid = record.bytes();
  const std::array<std::pair<size_t, size_t>, 4> live_parts{
      {{8, sizeof(flight::Facts) - 8},
       {offsetof(flight::Header, batches), 32},
       {offsetof(flight::Header, crumbs), 32},
       {sizeof(flight::Header), valid.size() - sizeof(flight::Header)}}};
  std::mt19937_64 random(11);
  for (int round = 0; round < 400; ++round) {
    Bytes mutated = valid;
    for (uint64_t left = 1 + random() % 12; left > 0; --left) {
      const auto [first, size] = live_parts[std::min<size_t>(random() % 6, 3)];
      mutated[first + random() % size] = random() % 2 == 0 ? random() : random() % 16;
    }
    EXPECT_EQ(LLVMFuzzerTestOneInput(mutated.data(), mutated.size()), 0);
  }
}

}  // namespace
}  // namespace gpuwhy::watch
