#include "spirv/module.h"

#include <gmock/gmock.h>

#include <bit>
#include <fstream>
#include <random>
#include <spirv-tools/libspirv.hpp>

#include "groups_by_id.spv.h"
#include "groups_literal.spv.h"
#include "groups_specialised.spv.h"
#include "groups_specialised_by_id.spv.h"
#include "resources_core.spv.h"
#include "resources_non_semantic.spv.h"
#include "resources_stripped.spv.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace gpuwhy::spirv {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// One shader as SPIR-V 1.0 with -g, and as 1.6 with -gVS.
std::array<ByteView, 2> debug_builds() {
  return {bytes_of(resources_core), bytes_of(resources_non_semantic)};
}

// For what glslang does not emit. `declarations` go between the entry point and its function.
Bytes assembled(const std::string& declarations) {
  std::vector<uint32_t> words;
  const std::string text = R"(OpEntryPoint Vertex %main "main" %in )" + declarations + R"(
      %void = OpTypeVoid
      %signature = OpTypeFunction %void
      %main = OpFunction %void None %signature
      OpFunctionEnd)";
  EXPECT_TRUE(spvtools::SpirvTools(SPV_ENV_UNIVERSAL_1_6).Assemble(text, &words));
  const auto* first = reinterpret_cast<const uint8_t*>(words.data());
  return {first, first + words.size() * 4};
}

TEST(Reflect, Bindings) {
  const std::vector<Binding> expected{
      {0, 0, "camera", "uniform buffer", 1, false},
      {0, 1, "Lights", "storage buffer", 1, false},
      {0, 2, "counters", "storage buffer", 1, true},
      {1, 0, "albedo", "combined image sampler", 3, false},
      {1, 1, "bindless", "sampled image", std::nullopt, false},
      {1, 2, "samplers", "sampler", std::nullopt, false},
      {1, 3, "before", "storage image", 1, false},
      {1, 4, "after", "storage image", 1, true},
      {1, 5, "table", "uniform texel buffer", 1, false},
      {1, 6, "sums", "storage texel buffer", 1, true},
      {1, 7, "below", "input attachment", 1, false},
  };
  for (const ByteView module : debug_builds()) {
    EXPECT_EQ(reflect(module).value().bindings, expected);
    EXPECT_EQ(reflect(module).value().push_constants, "Draw");
  }
  EXPECT_EQ(reflect(bytes_of(groups_literal)).value().push_constants, std::nullopt);
}

TEST(Reflect, InputsAndOutputs) {
  for (const ByteView module : debug_builds()) {
    const EntryPoint entry = reflect(module).value().entry_points.at(0);
    EXPECT_EQ(entry.name, "main");
    EXPECT_EQ(entry.stage, "fragment");
    EXPECT_EQ(entry.workgroup_size, std::nullopt);
    EXPECT_THAT(entry.inputs,
                ElementsAre(Varying{0, "uv", "vec2"}, Varying{1, "ids", "uvec3"}, Varying{2, "frames", "mat3x2[2]"},
                            Varying{8, "surface.height", "double"}, Varying{9, "surface.normal", "vec3"}));
    EXPECT_THAT(entry.outputs, ElementsAre(Varying{0, "colour", "vec4"}));
  }
}

TEST(Reflect, EachEntryPointHasItsOwnInterface) {
  const Reflection reflection = reflect(assembled(R"(
      OpEntryPoint MeshEXT %main "odd" %out
      OpExecutionMode %main LocalSize 3 2 1
      OpDecorate %in Location 4
      OpDecorate %out Location 5
      %short = OpTypeInt 16 1
      %in_pointer = OpTypePointer Input %short
      %out_pointer = OpTypePointer Output %short
      %in = OpVariable %in_pointer Input
      %out = OpVariable %out_pointer Output)"))
                                    .value();
  ASSERT_EQ(reflection.entry_points.size(), 2);
  EXPECT_THAT(reflection.entry_points[0].inputs, ElementsAre(Varying{4, "", "int16_t"}));
  EXPECT_THAT(reflection.entry_points[0].outputs, IsEmpty());
  EXPECT_EQ(reflection.entry_points[0].workgroup_size, std::nullopt);
  EXPECT_EQ(reflection.entry_points[1].stage, "mesh");
  EXPECT_THAT(reflection.entry_points[1].outputs, ElementsAre(Varying{5, "", "int16_t"}));
  EXPECT_THAT(reflection.entry_points[1].workgroup_size, testing::Optional(ElementsAre(3, 2, 1)));
}

TEST(Reflect, WorkgroupSizeOnlyWhenItIsLiteral) {
  const auto size = [](ByteView module) { return reflect(module).value().entry_points.at(0).workgroup_size; };
  EXPECT_EQ(size(bytes_of(groups_literal)), (std::array<uint32_t, 3>{8, 4, 2}));
  EXPECT_EQ(size(bytes_of(groups_by_id)), (std::array<uint32_t, 3>{8, 4, 2}));
  EXPECT_EQ(size(bytes_of(groups_specialised)), std::nullopt);
  EXPECT_EQ(size(bytes_of(groups_specialised_by_id)), std::nullopt);
}

TEST(Reflect, DecorationGroups) {
  const Bytes module = assembled(R"(
      OpDecorate %group DescriptorSet 2
      OpDecorate %read_only NonWritable
      %group = OpDecorationGroup
      %read_only = OpDecorationGroup
      OpGroupDecorate %group %in
      OpGroupMemberDecorate %read_only %block 0
      OpDecorate %in Binding 3
      %float = OpTypeFloat 32
      %block = OpTypeStruct %float
      %pointer = OpTypePointer StorageBuffer %block
      %in = OpVariable %pointer StorageBuffer)");
  EXPECT_THAT(reflect(module).value().bindings, ElementsAre(Binding{2, 3, "", "storage buffer", 1, false}));
}

TEST(Sources, AreTheFileAsItWasWritten) {
  std::ifstream file(TEST_SHADERS "/resources.frag");
  const std::string text(std::istreambuf_iterator<char>(file), {});
  ASSERT_THAT(as_text(bytes_of(resources_core)), HasSubstr("// OpModuleProcessed"));
  for (const ByteView module : debug_builds()) {
    const Reflection reflection = reflect(module).value();
    EXPECT_EQ(reflection.language, "GLSL");
    EXPECT_THAT(reflection.sources, ElementsAre(Source{"test_shaders/resources.frag", text}));
  }
}

TEST(Sources, ContinuationsAreJoinedAndMentionsMerged) {
  const Reflection reflection = reflect(assembled(R"(
      %debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
      %a = OpString "a.hlsl"
      %b = OpString "b.hlsl"
      %three = OpString "three "
      %four = OpString "four"
      OpSource HLSL 600 %a "one "
      OpSourceContinued "two"
      OpSource HLSL 600 %b
      %1 = OpExtInst %void %debug DebugSource %b %three
      %2 = OpExtInst %void %debug DebugSourceContinued %four
      %3 = OpExtInst %void %debug DebugSource %a)"))
                                    .value();
  EXPECT_EQ(reflection.language, "HLSL");
  EXPECT_THAT(reflection.sources, ElementsAre(Source{"a.hlsl", "one two"}, Source{"b.hlsl", "three four"}));
}

TEST(Sources, AStrippedModuleHasOnlyItsShape) {
  const Reflection reflection = reflect(bytes_of(resources_stripped)).value();
  EXPECT_EQ(reflection.language, "");
  EXPECT_THAT(reflection.sources, IsEmpty());
  EXPECT_EQ(reflection.bindings.at(3), (Binding{1, 0, "", "combined image sampler", 3, false}));
  EXPECT_EQ(reflection.push_constants, "");
}

TEST(Disassemble, NamesAndIndents) {
  EXPECT_THAT(disassemble(bytes_of(resources_core)).value(), HasSubstr("\n       %main = OpFunction %void None"));
}

TEST(Module, AnyAlignmentAndByteOrder) {
  Bytes shifted{0};
  for (const uint32_t word : groups_literal) {
    const uint32_t swapped = std::byteswap(word);
    for (const uint8_t byte : bytes_of(swapped)) shifted.push_back(byte);
  }
  const ByteView module = ByteView(shifted).subspan(1);
  EXPECT_EQ(reflect(module).value().bindings.at(0).name, "Output");
  EXPECT_EQ(disassemble(module).value(), disassemble(bytes_of(groups_literal)).value());
}

TEST(Damage, ForeignBytes) {
  EXPECT_THAT(reflect(text_bytes("#version 460\nvoid main(){}\n\n")).error().message, HasSubstr("magic number"));
}

TEST(Damage, ArraysThatHoldThemselves) {
  const Bytes cycle = assembled(R"(
      OpDecorate %in Location 0
      %array = OpTypeRuntimeArray %array
      %pointer = OpTypePointer Input %array
      %in = OpVariable %pointer Input)");
  EXPECT_THAT(reflect(cycle).value().entry_points.at(0).inputs.at(0).type, testing::StartsWith("?[][]"));
  EXPECT_THAT(disassemble(assembled("%a = OpTypeBool %b = OpTypeArray %a %a")).error().message, HasSubstr("length"));
}

TEST(Damage, EveryTruncationIsNoticed) {
  for (const ByteView module : debug_builds()) {
    for (size_t size = 0; size < module.size(); ++size) {
      const Bytes cut(module.data(), module.data() + size);  // a copy, so that the sanitizer sees a read past its end
      ASSERT_FALSE(reflect(cut)) << size << " of " << module.size();
      LLVMFuzzerTestOneInput(cut.data(), cut.size());
    }
  }
}

TEST(Damage, SeededMutations) {
  constexpr int rounds = 1000;
  std::mt19937_64 random(5);
  for (const ByteView module : debug_builds()) {
    int readable = 0;
    for (int round = 0; round < rounds; ++round) {
      Bytes mutated(module.begin(), module.end());
      for (uint64_t left = 1 + random() % 8; left > 0; --left) {
        // Half go to a word's low byte, which turns one id or opcode into another that exists.
        const size_t at = random() % mutated.size() & (random() % 2 == 0 ? ~size_t{3} : ~size_t{0});
        mutated[at] = static_cast<uint8_t>(random());
      }
      LLVMFuzzerTestOneInput(mutated.data(), mutated.size());
      readable += reflect(mutated) ? 1 : 0;
    }
    // Mutations that all stopped at the parser would say nothing about the rest.
    EXPECT_GT(readable, rounds / 4);
    EXPECT_LT(readable, rounds);
  }
}

}  // namespace
}  // namespace gpuwhy::spirv
