#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "timing/assembler.h"
#include "timing/hitches.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace gpuwhy::timing {
namespace {

using feed::Edge;

constexpr uint64_t ms = 1'000'000;

// The records of a program with one queue and one thread.
class Script {
 public:
  Script() {
    add(feed::Hello{.may_have_frames = true, .queues = {{0, 0, VK_QUEUE_GRAPHICS_BIT, true}}});
    add(feed::Created{VK_OBJECT_TYPE_SWAPCHAIN_KHR, 1});
  }

  template <class Record>
  void add(const Record& record) {
    WireWriter bytes;
    vulkan::record::write(bytes, record);
    records.push_back(bytes.copy());
  }

  void call(Activity activity, uint64_t ns) {
    add(feed::HostCall{activity, vulkan::Call::vkQueueWaitIdle, 1, now_, ns});
    now_ += ns;
  }

  // The CPU works, submits, waits for the GPU, and presents.
  void frame(uint64_t cpu_ns, uint64_t gpu_ns, uint64_t present_ns = 0, std::vector<feed::Mark> marks = {}) {
    now_ += cpu_ns;
    add(feed::HostCall{.activity = Activity::submit, .thread = 1, .begin = now_, .batches = 1, .serial = ++serial_});
    if (marks.empty()) marks = {{Edge::begin_render, 0}, {Edge::end_pass, gpu_ns}};
    add(feed::Batch{.serial = serial_, .timed = true, .begin = now_, .ns = gpu_ns, .marks = marks});
    call(Activity::wait, gpu_ns);
    call(Activity::present, present_ns);
    add(feed::FrameEnd{.number = serial_ - 1, .time = now_, .thread = 1, .vsync = true});
  }

  void play() {
    Assembler assembler(0, [&](Frame one) { tally.add(frames.emplace_back(std::move(one))); });
    for (const Bytes& record : records) assembler.take(record);
    assembler.finish();
    notes = assembler.notes();
  }

  std::vector<Bytes> records;
  std::vector<Frame> frames;
  Tally tally;
  std::vector<std::string> notes;

 private:
  uint64_t now_ = 0;
  uint64_t serial_ = 0;
};

std::string verdict_on(uint64_t cpu_ns, uint64_t gpu_ns, uint64_t present_ns) {
  Script script;
  for (int frame = 0; frame < 20; ++frame) script.frame(cpu_ns, gpu_ns, present_ns);
  script.play();
  return script.tally.summary(std::nullopt)["bound"]["verdict"];
}

TEST(Timing, NamesWhatLimitsTheRate) {
  EXPECT_EQ(verdict_on(20 * ms, ms, 0), "CPU");
  EXPECT_EQ(verdict_on(ms, 20 * ms, 0), "GPU");
  EXPECT_EQ(verdict_on(2 * ms, 3 * ms, 11'666'667), "vsync");
  EXPECT_EQ(verdict_on(ms, ms, 20 * ms), "present");
  EXPECT_EQ(verdict_on(9 * ms, 8 * ms, 7 * ms), "unknown");
  // A display's rate, by chance.
  EXPECT_EQ(verdict_on(6 * ms, 10'666'667, 0), "GPU");
}

TEST(Timing, ASleepingThreadIsNotCalledTheLimit) {
  const auto verdict = [](int64_t running_ns) {
    Tally tally;
    tally.add({.ns = 10 * ms, .cpu_ns = 10 * ms, .thread_ns = running_ns, .gpu_ns = 7 * ms});
    return tally.summary(std::nullopt)["bound"]["verdict"];
  };
  EXPECT_EQ(verdict(ms), "CPU-or-GPU");
  EXPECT_EQ(verdict(9 * ms), "CPU");
}

TEST(Timing, UnevenSubmitsAreJudgedTogether) {
  Tally tally;
  for (const int64_t ns : {ms, ms, 100 * ms})
    tally.add({.presented = false, .ns = ns, .cpu_ns = ms, .gpu_ns = ns - ms});
  EXPECT_EQ(tally.summary(std::nullopt)["bound"]["verdict"], "GPU");
}

TEST(Timing, CountsDroppedFramesUnderVsync) {
  Script script;
  for (int frame = 0; frame < 20; ++frame) script.frame(ms, ms, frame == 7 ? 48 * ms : 14'666'667);
  script.play();
  EXPECT_EQ(script.tally.summary(std::nullopt)["dropped_frames"], 2);
}

TEST(Timing, PercentilesAreRanks) {
  std::vector<int64_t> values(200);
  std::ranges::iota(values, 1);
  std::ranges::shuffle(values, std::mt19937(3));
  Samples samples;
  for (const int64_t value : values) samples.add(value * static_cast<int64_t>(ms));
  EXPECT_EQ(samples.spread(),
            (Json{{"min_ms", 1}, {"p50_ms", 100}, {"p90_ms", 180}, {"p95_ms", 190}, {"p99_ms", 198}, {"max_ms", 200}}));
}

TEST(Timing, BlamesTheCallThatTookTheTime) {
  for (const Activity activity : {Activity::pipeline, Activity::allocation, Activity::upload, Activity::wait}) {
    Script script;
    for (int frame = 0; frame < 10; ++frame) script.frame(ms, 2 * ms);
    script.call(activity, 40 * ms);
    script.frame(6 * ms, 2 * ms);
    script.play();
    const Json causes = explain_frame(script.frames, script.tally)["causes"];
    ASSERT_EQ(causes.size(), 2);
    EXPECT_EQ(causes[0]["cause"], std::string(name_of(activity)));
    EXPECT_EQ(causes[0]["ms"], 40);
    EXPECT_EQ(causes[1]["cause"], "cpu");
    EXPECT_EQ(causes[1]["ms"], 5);
  }
}

TEST(Timing, AnEndWithNoBeginningIsIgnored) {
  Script script;
  script.frame(ms, 3 * ms, 0,
               {{Edge::end_marker, 0}, {Edge::begin_marker, ms, "Frame 12"}, {Edge::end_marker, 3 * ms}});
  script.play();
  const Json tree = script.tally.tree();
  ASSERT_EQ(tree.size(), 1);
  EXPECT_EQ(tree[0]["name"], "Frame #");
  EXPECT_EQ(tree[0]["gpu_ms"], 2);
  ASSERT_EQ(script.notes.size(), 1);
  EXPECT_TRUE(script.notes[0].contains("unbalanced"));
}

TEST(Timing, SpansLieWithinTheirBatchWhateverTheMarks) {
  std::mt19937 random(11);
  Script script;
  for (int frame = 0; frame < 200; ++frame) {
    std::vector<feed::Mark> marks;
    for (uint64_t at = 0; at < 30; ++at)
      marks.push_back({static_cast<Edge>(random() % 6), at * ms, std::string(1, "abc"[random() % 3])});
    script.frame(ms, 30 * ms, 0, marks);
  }
  script.play();
  ASSERT_EQ(script.frames.size(), 200);
  for (const Frame& frame : script.frames) {
    const Span& batch = frame.spans.front();
    for (size_t place = 0; const Span& span : frame.spans) {
      EXPECT_GE(span.start, batch.start);
      EXPECT_LE(span.start + span.ns.value_or(INT32_MAX), batch.start + batch.ns.value_or(0));
      EXPECT_TRUE(!span.parent || *span.parent < place);
      ++place;
    }
  }
}

TEST(Timing, SurvivesDamagedRecords) {
  Script script;
  script.add(feed::Named{VK_OBJECT_TYPE_SWAPCHAIN_KHR, 1, "Window"});
  for (int frame = 0; frame < 4; ++frame)
    script.frame(ms, ms, ms,
                 {{Edge::begin_marker, 0, "A"}, {Edge::begin_compute, 1}, {Edge::end_pass, 9, "", {}, {}, {4}}});
  std::mt19937 random(5);
  for (int round = 0; round < 1000; ++round) {
    std::vector<Bytes> records = script.records;
    for (int change = 0; change < 4; ++change) {
      Bytes& record = records[random() % records.size()];
      record[random() % record.size()] = static_cast<uint8_t>(random());
    }
    WireWriter input;
    for (const Bytes& record : records) input.sized(record);
    EXPECT_EQ(LLVMFuzzerTestOneInput(input.bytes().data(), input.size()), 0) << round;
  }
}

}  // namespace
}  // namespace gpuwhy::timing
