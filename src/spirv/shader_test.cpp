#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "base/wire.h"
#include "spirv/blocks.h"
#include "spirv/interface.h"

#include "accesses_new.spv.h"
#include "accesses_old.spv.h"
#include "layouts.spv.h"

namespace gpuwhy::spirv {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Shader compute(ByteView code, Specialization specialization = {}) {
  return Shader::load(code, "compute", "main", std::move(specialization)).value();
}

BlockMemory memory_of(ByteView bytes) {
  return {bytes.size(), [bytes](uint64_t offset, std::span<uint8_t> into) {
            std::ranges::copy(bytes.subspan(offset, into.size()), into.begin());
            return true;
          }};
}

BlockValues read_binding(const Shader& shader, size_t index, ByteView bytes, uint64_t longest_array = 16) {
  return read_block(shader, interface_of(shader).bindings.at(index).block, memory_of(bytes), longest_array);
}

TEST(Interface, SaysWhatTheCodeDoesWithEachBinding) {
  for (const ByteView code : {bytes_of(accesses_old), bytes_of(accesses_new)}) {
    const Interface found = interface_of(compute(code, {{3, {6, 0, 0, 0}}}));
    std::vector<std::string> uses;
    for (const UsedBinding& one : found.bindings) {
      std::string text = one.declared.name + " " + (one.access.reads ? "r" : "") + (one.access.writes ? "w" : "");
      for (const uint32_t element : one.elements) text += std::to_string(element);
      uses.push_back(one.computes_index ? text + "*" : text);
    }
    EXPECT_THAT(uses, ElementsAre("only_read r0", "only_written w0", "atomic rw0", "measured 0", "in_a_callee r0",
                                  "image_read r0", "image_written w0", "image_atomic rw0", "by_constants r26",
                                  "computed r*", "handed_on r0"));
    EXPECT_EQ(found.push_constants.value().name, "pushed");
    EXPECT_EQ(found.through_addresses, Access{.reads = true});
  }
  EXPECT_EQ(interface_of(compute(bytes_of(layouts))).through_addresses, Access{.writes = true});
}

TEST(Interface, NeedsTheEntryPoint) {
  EXPECT_THAT(Shader::load(bytes_of(layouts), "vertex", "main", {}).error().message,
              HasSubstr("no vertex entry point"));
}

TEST(Blocks, MatricesArraysAndStructuresFollowTheirDecorations) {
  std::array<float, 56> words{};
  std::iota(words.begin(), words.end(), 0.0F);
  const BlockValues block = read_binding(compute(bytes_of(layouts), {{0, {2, 0, 0, 0}}}), 0, bytes_of(words));
  EXPECT_EQ(block.values, Json::parse(R"({
      "columns": [[0, 1, 2], [4, 5, 6]],
      "rows": [[[8, 12, 16], [9, 13, 17]], [[20, 24, 28], [21, 25, 29]]],
      "lights": [{"place": [32, 33, 34], "weights": [36, 40]}, {"place": [44, 45, 46], "weights": [48, 52]},
                 {"place": [null, null, null], "weights": [null, null]}]})"));
  EXPECT_TRUE(block.shortened.empty());
}

TEST(Blocks, ScalarsOfEverySizeAndAnUnsizedArray) {
  WireWriter bytes;
  const auto add = [&](auto... values) { (bytes.raw(bytes_of(values)), ...); };
  add(int8_t{-3}, int8_t{99}, uint16_t{0x3e00}, -70000, 0.1, uint64_t{0xabc00000010});
  add(std::array<uint16_t, 10>{1, 2, 65535, 4, 5, 6, 7, 8, 9, 10});
  const BlockValues block = read_binding(compute(bytes_of(layouts)), 1, bytes.bytes(), 2);
  EXPECT_EQ(block.values, Json::parse(R"({"tiny": -3, "half_": 1.5, "whole": -70000, "wide": 0.1,
                                          "far": "0xabc00000010", "rest": [[1, 2, 65535], [4, 5, 6]]})"));
  EXPECT_EQ(block.shortened, Json::parse(R"({"rest": 3})"));
}

TEST(Blocks, AHugeArrayIsCutAtTheLimit) {
  const Bytes zeros(size_t{6} << 20);
  const BlockValues block = read_binding(compute(bytes_of(layouts)), 1, zeros, UINT64_MAX);
  EXPECT_LT(block.values["rest"].size(), most_block_values);
  EXPECT_EQ(block.shortened["rest"], (1 << 20) - 4);
}

TEST(Constants, HaveTheirGivenOrDefaultValues) {
  EXPECT_EQ(nlohmann::json(specialization_constants(compute(bytes_of(layouts), {{1, {0, 0, 0, 0}}}))),
            nlohmann::json::parse(R"({"light_count": 1, "fast": false, "gain": 0.5})"));
}

TEST(Damage, MutatedShadersAreTracedAndReadSafely) {
  constexpr int rounds = 500;
  const Bytes zeros(1024);
  std::mt19937_64 random(7);
  for (const ByteView code : {bytes_of(accesses_old), bytes_of(layouts)}) {
    int read = 0;
    for (int round = 0; round < rounds; ++round) {
      Bytes mutated(code.begin(), code.end());
      for (uint64_t left = 1 + random() % 8; left > 0; --left)
        mutated[random() % mutated.size() & ~size_t{3}] = static_cast<uint8_t>(random() % 64);
      const Result<Shader> shader = Shader::load(mutated, "compute", "main", {});
      if (!shader) continue;
      specialization_constants(*shader);
      for (const UsedBinding& one : interface_of(*shader).bindings)
        read += read_block(*shader, one.block, memory_of(zeros), 16).values.is_object() ? 1 : 0;
    }
    EXPECT_GT(read, rounds / 2);
  }
}

}  // namespace
}  // namespace gpuwhy::spirv
