#include <gmock/gmock.h>

#include <random>

#include "crash/files.h"
#include "crash/record.h"
#include "crash/report.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace gpuwhy::crash {
namespace {

template <class... Fields>
Bytes packed(const Fields&... fields) {
  Bytes all;
  const auto add = [&]<class T>(const T& one) {
    if constexpr (std::is_arithmetic_v<T>) {
      std::ranges::copy(bytes_of(one), std::back_inserter(all));
    } else {
      std::ranges::copy(one, std::back_inserter(all));
    }
  };
  (add(fields), ...);
  return all;
}

// Each field is its first bit and its value.
Bytes token(size_t size, std::initializer_list<std::pair<uint32_t, uint64_t>> fields) {
  Bytes bytes(size);
  for (auto [bit, value] : fields) {
    for (; value != 0; value >>= 1, ++bit) bytes[bit / 8] |= (value & 1) << bit % 8;
  }
  return bytes;
}

Bytes event(uint8_t id, const Bytes& body) {
  return packed(id, uint8_t{0}, static_cast<uint16_t>(body.size()), body);
}

// A draw faults in a freed buffer.
Bytes small_dump() {
  using namespace std::string_view_literals;
  constexpr uint64_t address = 0x300000000;
  const auto events = [](uint32_t provider, const Bytes& list) {
    const Bytes head = packed(uint16_t{0}, uint16_t{1}, 0U, provider, 32U, 100UL, 10'000UL);
    return std::tuple("DDEvent"sv, head, packed(Bytes(4), head, list));
  };
  const Bytes markers =
      packed(event(18, packed(7U, 0x20000002U, 0xffffaaaaU)), event(16, packed(7U, 1U, uint16_t{5}, "Frame"sv)),
             event(19, packed(7U, 9U, uint16_t{13}, uint8_t{2}, 1U, 0xabcUL)),
             event(16, packed(7U, 0x20000002U, uint16_t{4}, "Draw"sv)),
             event(19, packed(7U, 0x20000002U, uint16_t{13}, uint8_t{3}, 1U, 36U, 2U)),
             event(17, packed(7U, 0x20000002U)), event(17, packed(7U, 1U)));
  const Bytes tokens = packed(token(12, {{4, 1}, {64, 10'000}}), token(12, {{0, 12}, {34, address}}),
                              token(18, {{0, 13}, {8, 5}, {48, 1}, {80, 4096}}),
                              token(17, {{0, 7}, {8, address}, {56, 4096}, {104, 5}}), token(4, {{0, 4}, {12, 9}}),
                              "Mesh\0"sv, 5U, token(2, {{0, 14}, {4, 1}, {8, 50}}), token(5, {{0, 15}, {8, 5}}));
  const auto chunks = {
      events(0x50434145, markers), events(0xe43c9c8e, event(16, packed(1U, 0U, address + 16, uint16_t{0}))),
      std::tuple("RmtData"sv, packed(Bytes(20), uint16_t{1}, uint16_t{9}), tokens),
      std::tuple("SystemInfo"sv, Bytes(), packed(R"({"os":{"name":"Windows"},"gpus":[{"name":"Card"}]})"sv))};
  Bytes body;
  Bytes index;
  for (const auto& [name, head, data] : chunks) {
    const uint64_t at = 32 + body.size();
    index = packed(index, name, Bytes(20 - name.size()), 1U, at, head.size(), at + head.size(), data.size(), 0UL);
    body = packed(body, head, data);
  }
  return packed("AMD_RDF "sv, 3U, 0U, 32 + body.size(), index.size(), body, index);
}

Result<std::optional<Crash>> read_bytes(ByteView bytes) {
  File file = File::create_scratch(std::filesystem::temp_directory_path()).value();
  file.append(bytes).value();
  return read_crash_file(file, "input");
}

Crash small_crash() {
  return read_bytes(small_dump()).value().value_or(Crash{});
}

TEST(Dump, IsRead) {
  EXPECT_EQ(small_crash().verdict,
            "Page fault at 0x300000010 in \"Frame/Draw\": buffer \"Mesh\" was used 157 ms after it was destroyed.");
}

TEST(Dump, EveryTruncationIsRefused) {
  const Bytes dump = small_dump();
  for (size_t size = 1; size < dump.size(); ++size) {
    const auto read = read_bytes(ByteView(dump).first(size));
    ASSERT_FALSE(read) << size;
    EXPECT_THAT(read.error().message, testing::HasSubstr("cut off"));
  }
}

TEST(Record, KeepsAllOfACrash) {
  const Crash crash = small_crash();
  const ReportOptions all{true, true, true, true, true, true, false};
  EXPECT_EQ(report(read_record(write_record(crash), "copy").value(), all), report(crash, all));
}

TEST(Record, EveryTruncationGivesWhatItHoldsAndSaysSo) {
  const Crash crash = small_crash();
  const std::string text = write_record(crash);
  for (size_t size = 3; size < text.size() - 1; ++size) {
    const Result<Crash> read = read_record(text.substr(0, size), "copy");
    ASSERT_EQ(read.has_value(), size >= text.find('\n')) << size;
    if (!read) continue;
    EXPECT_EQ(read->verdict, crash.verdict);
    EXPECT_FALSE(read->complete);
    EXPECT_THAT(read->notes.back(), testing::HasSubstr("cut off"));
  }
}

TEST(Readers, SeededMutations) {
  constexpr int rounds = 1500;
  std::mt19937_64 random(7);
  for (const Bytes& valid : {small_dump(), packed(write_record(small_crash()))}) {
    int readable = 0;
    for (int round = 0; round < rounds; ++round) {
      Bytes mutated = valid;
      for (uint64_t left = 1 + random() % 4; left > 0; --left)
        mutated[random() % mutated.size()] = random() % 2 == 0 ? random() : '0' + random() % 10;
      LLVMFuzzerTestOneInput(mutated.data(), mutated.size());
      readable += read_bytes(mutated) ? 1 : 0;
    }
    // Mutations that all stopped at the first check would say nothing about the rest.
    EXPECT_GT(readable, rounds / 4);
    EXPECT_LT(readable, rounds);
  }
}

}  // namespace
}  // namespace gpuwhy::crash
