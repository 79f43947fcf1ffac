#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <spirv-tools/libspirv.hpp>
#include <spirv/unified1/spirv.hpp11>

#include "interpreter/test_host.h"

// The generated headers need uint32_t.
#include "arithmetic.spv.h"
#include "images.spv.h"
#include "layouts.spv.h"
#include "lit_hlsl.spv.h"
#include "lit_lines.spv.h"
#include "lit_non_semantic.spv.h"
#include "lit_stripped.spv.h"
#include "quad.spv.h"
#include "specialised.spv.h"
#include "subgroups.spv.h"
#include "transform.spv.h"
#include "workgroup.spv.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace gpuwhy::interpreter {
namespace {

using testing::HasSubstr;
using Numbers = std::vector<double>;
using Names = std::vector<std::string>;
using Constants = std::map<uint32_t, Bytes>;

template <class... T>
Bytes packed(T... values) {
  Bytes all((sizeof(T) + ...));
  size_t at = 0;
  ((store(all.data() + at, values), at += sizeof(T)), ...);
  return all;
}

// A compute shader whose `body` may store floats through %result.
Bytes assembled(const std::string& body) {
  std::vector<uint32_t> words;
  EXPECT_TRUE(spvtools::SpirvTools(SPV_ENV_UNIVERSAL_1_6)
                  .Assemble(R"(
      OpEntryPoint GLCompute %main "main"
      OpExecutionMode %main LocalSize 1 1 1
      %void = OpTypeVoid
      %bool = OpTypeBool
      %uint = OpTypeInt 32 0
      %float = OpTypeFloat 32
      %signature = OpTypeFunction %void
      %block = OpTypeStruct %float
      %to_block = OpTypePointer StorageBuffer %block
      %to_float = OpTypePointer StorageBuffer %float
      %buffer = OpVariable %to_block StorageBuffer
      %zero = OpConstant %uint 0
      %one = OpConstant %uint 1
      %three = OpConstant %uint 3
      %low = OpConstant %float 10
      %high = OpConstant %float 20
      %main = OpFunction %void None %signature
      %entry = OpLabel
      %result = OpAccessChain %to_float %buffer %zero )" +
                                body + " OpReturn OpFunctionEnd",
                            &words));
  const auto* first = reinterpret_cast<const uint8_t*>(words.data());
  return {first, first + words.size() * 4};
}

Numbers stored(const Outcome& outcome) {
  Numbers all;
  for (const Store& store : outcome.stores) all.push_back(store.value.real);
  return all;
}

Names names_of(const Outcome& outcome, const std::vector<uint32_t>& reads) {
  Names all;
  for (const uint32_t read : reads) all.push_back(outcome.reads.at(read).name);
  return all;
}

const Output& output_at(const Outcome& outcome, uint32_t location) {
  return outcome.outputs.at(std::ranges::find(outcome.outputs, location, &Output::location) - outcome.outputs.begin());
}

Numbers color(const Outcome& outcome) {
  return output_at(outcome, 0).value.flattened();
}

std::string caveats(const Outcome& outcome) {
  std::string all;
  for (const Caveat& caveat : outcome.caveats) all += caveat.text + "\n";
  return all;
}

// Each change as "line:name=first scalar".
std::string changes(const Outcome& outcome) {
  std::ostringstream text;
  for (const Step& step : outcome.trace)
    for (const Change& change : step.changes)
      text << step.place.line << ':' << change.name << '=' << change.value.flattened().at(0) << ' ';
  return text.str();
}

struct Interpreter : testing::Test {
  Interpreter() { host.buffers[0].resize(1024); }

  Result<Outcome> attempt(ByteView code, const char* stage, const Constants& constants = {}) {
    return TRY(Program::load(code, stage, "main", constants)).run(invocation, host);
  }
  Outcome run(ByteView code, const char* stage, const Constants& constants = {}) {
    Result<Outcome> outcome = attempt(code, stage, constants);
    if (!outcome) throw std::runtime_error(outcome.error().message);
    return *std::move(outcome);
  }
  std::string refusal(ByteView code, const char* stage, const Constants& constants = {}) {
    const Result<Outcome> outcome = attempt(code, stage, constants);
    return outcome ? "it ran" : outcome.error().message;
  }
  // Input 0 is `first` in the quad's first lane, and its x and y grow by `step` to the right and downwards.
  void set_input(std::array<double, 4> first, double step = 0) {
    host.inputs = [=](uint32_t lane, const InputRequest& request) {
      const std::array<uint32_t, 4> steps{lane % 2, lane / 2};
      return first.at(request.component) + step * steps.at(request.component);
    };
  }

  TestHost host;
  Invocation invocation;
};

struct Lit : Interpreter {
  Lit() {
    set_input({0.3, 0.55});
    set_light(2, 0);
  }
  void set_light(float power, float edge) { host.buffers[0] = packed(1.F, 10.F, 1.F, 1.F, power, 99.F, edge); }
  Outcome shade() { return run(bytes_of(lit_lines), "fragment"); }
};

TEST_F(Lit, TracesLinesAndNamesFromBothKindsOfDebugInformation) {
  for (const ByteView code : {bytes_of(lit_lines), bytes_of(lit_non_semantic)}) {
    const Outcome outcome = run(code, "fragment");
    const std::string call = "8:level=2 8:doubled=4 9:return=4 ";
    EXPECT_EQ(changes(outcome), "13:base=2 14:sum=0 15:i=0 " + call + "15:sum=4 15:i=1 " + call + "15:sum=8 15:i=2 " +
                                    call + "15:sum=12 15:i=3 16:ignored=99 19:scale=1 20:color=2 ");
    EXPECT_EQ(color(outcome), (Numbers{2, 40, 0, 0}));
    EXPECT_EQ(outcome.outputs.at(0).place.line, 20);
    for (const Step& step : outcome.trace) {
      EXPECT_NE(step.place.line, 18) << "that branch is not taken";
      EXPECT_EQ(step.place.function, step.place.line < 12 ? "brighten" : "main");
      EXPECT_EQ(step.depth, step.place.line < 12 ? 1 : 0);
      EXPECT_THAT(step.place.file, HasSubstr("lit.frag"));
    }
  }
}

TEST_F(Lit, ReportsInstructionsWhereThereAreNoLines) {
  const Outcome outcome = run(bytes_of(lit_stripped), "fragment");
  EXPECT_FALSE(outcome.has_lines);
  EXPECT_EQ(color(outcome), (Numbers{2, 40, 0, 0}));
  const auto sample = std::ranges::find_if(
      outcome.trace, [](const Step& step) { return step.place.instruction.contains("OpImageSampleImplicitLod"); });
  ASSERT_NE(sample, outcome.trace.end());
  EXPECT_TRUE(sample->place.instruction.starts_with(sample->changes.at(0).name + " = "));
  EXPECT_EQ(sample->changes.at(0).value.flattened(), (Numbers{2, 4, 0, 0}));
}

TEST_F(Lit, RunsHlsl) {
  const Outcome outcome = run(bytes_of(lit_hlsl), "fragment");
  EXPECT_EQ(color(outcome), (Numbers{2, 40, 0, 0}));
  EXPECT_THAT(changes(outcome), HasSubstr("6:base=2 7:scale=1 "));
}

TEST_F(Lit, WatchesAndShortensTheTrace) {
  invocation.watch = {"sum"};
  EXPECT_EQ(changes(shade()), "14:sum=0 15:sum=4 15:sum=8 15:sum=12 ");
  invocation.most_steps = 2;
  const Outcome outcome = shade();
  EXPECT_EQ(changes(outcome), "14:sum=0 15:sum=12 ");
  EXPECT_EQ(outcome.omitted_steps, 2);
  EXPECT_EQ(outcome.omitted_at, 1);
  EXPECT_EQ(outcome.variables.at(0).value.real, 12);
}

TEST_F(Lit, TellsTheReadsThatMadeAValueFromThoseThatChose) {
  for (const float edge : {0.F, 1.F}) {
    set_light(2, edge);
    const Outcome outcome = shade();
    const Dependencies& found = outcome.outputs.at(0).dependencies;
    EXPECT_EQ(names_of(outcome, found.data), (Names{"albedo", "light.power", "light.tint"}));
    EXPECT_EQ(names_of(outcome, found.control), (Names{"uv", "light.edge"}));
    EXPECT_EQ(outcome.reads.at(found.data.at(0)).taps.at(0).place, (TexelPlace{.x = 2, .y = 4}));
    EXPECT_EQ(outcome.reads.at(found.data.at(1)).offset, 16);
    EXPECT_EQ(caveats(outcome), "");
  }
}

TEST_F(Lit, FindsWhereAnInfinityBeganAndBecameANan) {
  EXPECT_FALSE(shade().not_finite);
  set_light(0, 0);
  set_input({0, 0});
  const NotFinite found = shade().not_finite.value();
  EXPECT_EQ(found.place.line, 19);
  EXPECT_FALSE(found.nan);
  EXPECT_EQ(found.operands.at(1).real, 0);
  EXPECT_EQ(found.became_nan.value().line, 20);
}

TEST_F(Lit, BlamesATexelForItsNan) {
  host.texel = {1, std::nan(""), 1, 1};
  const Outcome outcome = shade();
  EXPECT_EQ(outcome.not_finite.value().place.line, 13);
  EXPECT_EQ(outcome.reads.at(outcome.not_finite->read.value()).name, "albedo");
}

TEST_F(Lit, MarksWhatFollowsFromMissingData) {
  host.buffers[0].resize(24);
  EXPECT_TRUE(shade().outputs.at(0).value.doubts.undefined) << "the condition is read out of bounds";
  set_light(2, 0);
  host.view.reset();
  const Outcome outcome = shade();
  EXPECT_TRUE(outcome.outputs.at(0).value.doubts.missing);
  EXPECT_EQ(caveats(outcome), "`albedo` (set 0, binding 1) has no image that is known\n");
}

TEST_F(Lit, VariesByLittleAndRepeatably) {
  set_light(0.7F, 0);
  const double exact = color(shade())[0];
  double furthest = 0;
  for (invocation.variation = 1; invocation.variation < 9; ++invocation.variation) {
    EXPECT_EQ(color(shade()), color(shade()));
    furthest = std::max(furthest, std::fabs(color(shade())[0] - exact));
  }
  EXPECT_GT(furthest, 0);
  EXPECT_LT(furthest, 1e-5);
}

// The quad's `area` is 2 * 3, 3 * 3, 2 * 4 and 3 * 4.
struct Quad : Interpreter {
  Outcome shade(uint32_t lane, float demote_past, float kill_past) {
    set_input({2, 3}, 1);
    invocation.lane = lane;
    host.push_constants = packed(demote_past, kill_past);
    return run(bytes_of(quad), "fragment");
  }
};

TEST_F(Quad, DerivativesUseUncoveredAndDemotedLanes) {
  invocation.helpers = {true, true, false, false};
  const Outcome outcome = shade(2, 2.5, 9);
  EXPECT_EQ(color(outcome), (Numbers{4, 2, 3, 5}));
  EXPECT_FALSE(output_at(outcome, 0).value.doubts.any());
  EXPECT_FALSE(outcome.stores.at(0).overwritten) << "a demoted lane stores nothing";
  EXPECT_TRUE(shade(2, 9, 9).stores.at(0).overwritten);
  invocation.fine_derivatives = true;
  EXPECT_EQ(color(shade(2, 9, 9))[3], 6);
}

TEST_F(Quad, DoubtsWhatVulkanLeavesOpen) {
  const Outcome outcome = shade(0, 9, 9);
  EXPECT_TRUE(output_at(outcome, 1).value.doubts.undefined) << "a derivative in a branch that parts the quad";
  EXPECT_TRUE(output_at(outcome, 2).value.doubts.scheduled) << "other quads share the subgroup";
  const Outcome beside_killed = shade(0, 9, 2.5);
  EXPECT_EQ(color(beside_killed), color(outcome));
  EXPECT_TRUE(output_at(beside_killed, 0).value.doubts.undefined);
}

TEST_F(Quad, SaysWhereAndWhyItDiscards) {
  const Outcome killed = shade(1, 9, 2.5);
  EXPECT_TRUE(killed.discarded && !killed.demoted);
  EXPECT_EQ(killed.discarded_at.value().line, 13);
  EXPECT_EQ(names_of(killed, killed.discard_dependencies.control), (Names{"uv.x", "kill_past"}));
  const Outcome demoted = shade(1, 2.5, 9);
  EXPECT_TRUE(demoted.discarded && demoted.demoted && demoted.stores.empty());
}

TEST_F(Interpreter, VertexInputsAndOutputsGoByLocation) {
  host.inputs = [](uint32_t, const InputRequest& request) { return request.location * 10 + request.component + 1; };
  host.built_ins[{uint32_t(spv::BuiltIn::VertexIndex), 0}] = 100;
  const Outcome outcome = run(bytes_of(transform), "vertex");
  EXPECT_EQ(outcome.outputs.at(0).built_in, uint32_t(spv::BuiltIn::Position));
  EXPECT_EQ(outcome.outputs.at(0).value.flattened(), (Numbers{1, 2, 3, 1}));
  EXPECT_EQ(color(outcome), (Numbers{11 + 2 * 21, 12 + 2 * 22}));
  EXPECT_FALSE(output_at(outcome, 1).written);
  EXPECT_EQ(output_at(outcome, 2).name, "varyings.sum[1]");
  EXPECT_EQ(output_at(outcome, 2).value.real, 133);
}

struct Images : Interpreter {
  Outcome shade(int which, std::array<double, 4> at, double step = 0) {
    set_input(at, step);
    return run(bytes_of(images), "fragment", {{0, packed(which)}});
  }
  Numbers get(int which, std::array<double, 4> at, double step = 0) { return color(shade(which, at, step)); }
  void filter_linearly() { host.sampler.magnify = host.sampler.minify = host.sampler.mipmap = Sampler::Filter::linear; }
};

TEST_F(Images, FiltersWrapsAndSwizzles) {
  filter_linearly();
  const Outcome outcome = shade(0, {2.75 / 8, 0.5 / 8});
  EXPECT_EQ(color(outcome), (Numbers{2.25, 0, 0, 0}));
  EXPECT_EQ(outcome.reads.back().taps.at(0).weight, 0.75);
  const auto past_edge = [&](Sampler::Address mode) {
    host.sampler.address[0] = mode;
    return get(0, {10.5 / 8, 0.5 / 8})[0];
  };
  host.sampler.border = {50, 0, 0, 0};
  EXPECT_EQ(past_edge(Sampler::Address::repeat), 2);
  EXPECT_EQ(past_edge(Sampler::Address::mirrored_repeat), 5);
  EXPECT_EQ(past_edge(Sampler::Address::clamp_to_edge), 7);
  EXPECT_EQ(past_edge(Sampler::Address::clamp_to_border), 50);
  host.view->swizzle = {4, 3, 2, 1};
  EXPECT_EQ(get(0, {2.5 / 8, 3.5 / 8}), (Numbers{3, 2, 1, 0}));
}

TEST_F(Images, ChoosesLevels) {
  filter_linearly();
  host.view->levels = 4;
  EXPECT_EQ(get(0, {0.25, 0.25}, 0.5)[3], 2);
  EXPECT_EQ(get(1, {0.5, 0.5, 1.25})[3], 1.25);
  EXPECT_EQ(get(2, {0.5, 0.5, 0.125, 0.25})[3], 1);
  EXPECT_EQ(get(15, {0, 0}, 4), (Numbers{3, 5, 3, 5}));
  host.sampler.anisotropy = 4;
  EXPECT_EQ(get(2, {0.5, 0.5, 0.25, 1})[3], 1);
  host.sampler.bias = 1;
  host.sampler.max_lod = 2.5;
  EXPECT_EQ(get(0, {0.25, 0.25}, 0.5)[3], 2.5);
}

TEST_F(Images, ProjectsGathersAndCompares) {
  EXPECT_EQ(get(3, {1.1, 1.1, 2}), (Numbers{5, 3, 0, 0}));
  EXPECT_EQ(get(4, {0.5, 0.25}), (Numbers{2, 2, 1, 1}));
  filter_linearly();
  host.sampler.compare = Sampler::Compare::less;
  EXPECT_EQ(get(6, {2.75 / 8, 0.5, 2.5})[0], 0.25);
}

TEST_F(Images, ReadsEveryKind) {
  host.view = {.extent = {8, 8, 4}, .levels = 2, .layers = 12, .samples = 4};
  EXPECT_EQ(get(5, {3, 2, 1}), (Numbers{3, 2, 0, 1}));
  EXPECT_EQ(get(7, {0.3, -1, 0.6, 1}), (Numbers{5, 1, 6 + 3, 0}));
  EXPECT_EQ(get(8, {0, 0, 4.6})[2], 5);
  EXPECT_EQ(get(9, {0, 0, 0.6})[2], 2);
  EXPECT_EQ(get(10, {1, 2, 3}), (Numbers{1, 2, 3, 0}));
  host.built_ins[{uint32_t(spv::BuiltIn::FragCoord), 0}] = std::bit_cast<uint32_t>(6.5F);
  host.built_ins[{uint32_t(spv::BuiltIn::FragCoord), 1}] = std::bit_cast<uint32_t>(3.5F);
  EXPECT_EQ(get(11, {}), (Numbers{6, 3, 0, 0}));
  EXPECT_EQ(get(12, {7})[0], 7);
  EXPECT_EQ(get(14, {}), (Numbers{4, 4, 2, 24}));
  EXPECT_THAT(caveats(shade(5, {4, 0, 1})), HasSubstr("`plain` (set 0, binding 0) is read out of bounds"));
}

TEST_F(Images, FiltersAcrossACubesEdge) {
  host.view->layers = 6;
  filter_linearly();
  EXPECT_EQ(get(7, {1, 0, 1, 0})[2], (0 + 4) / 2);
}

TEST_F(Images, IndexesArraysOfDescriptors) {
  const Read read = shade(13, {0, 0, 1000, 2}).reads.back();
  EXPECT_EQ(read.name, "many[1000]");
  EXPECT_EQ(read.descriptor, (Descriptor{.binding = 8, .element = 1000}));
  EXPECT_EQ(read.sampler, (Descriptor{.binding = 9, .element = 2}));
}

TEST_F(Images, SeesItsOwnStores) {
  const Outcome outcome = shade(16, {1, 2});
  EXPECT_EQ(color(outcome), (Numbers{0.2F, 1, 0, 1}));
  EXPECT_EQ(outcome.stores.at(0).texel, (TexelPlace{.x = 1, .y = 2}));
  EXPECT_TRUE(shade(16, {-1, 2}).stores.at(0).out_of_bounds);
  const Outcome added = shade(17, {3, 0});
  EXPECT_EQ(color(added)[0], 3);
  EXPECT_EQ(stored(added), Numbers{8});
  EXPECT_TRUE(added.stores.at(0).atomic && added.stores.at(0).value.doubts.scheduled);
}

TEST_F(Interpreter, ComputesInEveryWidth) {
  host.push_constants = packed(1.F, 7);
  const std::vector<Numbers> lines{{-3, 2, -4}, {2, -1, 30}, {2, 0.75, 0.15625}, {0, 0, 2}, {1, 1},
                                   {31, 42},    {21, 43},    {1.5, -0.5},        {10, 14},  {0.5, 2},
                                   {1, 2048},   {255},       {24, -30536, 2048}, {28, 1}};
  Numbers expected;
  for (const Numbers& line : lines) expected.insert(expected.end(), line.begin(), line.end());
  EXPECT_EQ(stored(run(bytes_of(arithmetic), "compute")), expected);
}

// Each float of `data` is its own offset.
struct Memory : Interpreter {
  Outcome compute(int which, int index = 1) {
    host.buffers[1].resize(160);
    for (size_t offset = 0; offset < 160; offset += 4) store(&host.buffers[1][offset], static_cast<float>(offset));
    host.push_constants = packed(2 * TestHost::address_step, index);
    return run(bytes_of(layouts), "compute", {{0, packed(which)}});
  }
};

TEST_F(Memory, FollowsTheDecorations) {
  EXPECT_EQ(stored(compute(0)), (Numbers{4, 20, 36, 32, 36, 96, 64, 68, 136, 140, 3}));
  const Store store = compute(1).stores.at(0);
  EXPECT_EQ(store.name, "data.rows[1]");
  EXPECT_EQ(store.scalars.at(2).offset, 36);
}

TEST_F(Memory, ViewsOfOneBufferAlias) {
  host.buffers[2] = {1, 9, 3, 0};
  host.aliases[3] = 2;
  EXPECT_EQ(stored(compute(2)).back(), 0x030201);
  EXPECT_EQ(host.buffers[2][1], 9) << "the host keeps what was there before the event";
}

TEST_F(Memory, FollowsDeviceAddresses) {
  host.buffers[2] = packed(TestHost::address_step + 32);
  const Outcome outcome = compute(3);
  EXPECT_EQ(stored(outcome), (Numbers{41, 41}));
  EXPECT_EQ(outcome.stores.at(0).address, TestHost::address_step + 40);
  host.buffers[2] = packed(uint64_t{1} << 60);
  EXPECT_TRUE(compute(3).stores.back().value.doubts.missing);
}

TEST_F(Memory, BoundsEveryAccess) {
  EXPECT_EQ(caveats(compute(4)), "");
  for (const int index : {3, -100, INT32_MAX}) {
    const Outcome outcome = compute(4, index);
    EXPECT_EQ(caveats(outcome), "`local` is read out of bounds\n`data` (set 0, binding 1) is read out of bounds\n");
    EXPECT_TRUE(outcome.stores.back().out_of_bounds);
  }
}

TEST_F(Interpreter, SpecialisesFirst) {
  invocation.lane = 4;
  invocation.workgroup = {2, 0, 0};
  EXPECT_EQ(stored(run(bytes_of(specialised), "compute", {{0, packed(5)}, {1, packed(3)}, {2, packed(0.5F)}})),
            (Numbers{3, 5, 14}));
  EXPECT_THAT(refusal(bytes_of(specialised), "compute"), HasSubstr("no lane 4"));
  EXPECT_THAT(refusal(bytes_of(specialised), "compute", {{1, packed(1 << 29)}}), HasSubstr("smaller arrays"));
}

TEST_F(Interpreter, StopsAnEndlessLoop) {
  invocation.most_instructions = 10'000;
  const std::string message = refusal(bytes_of(specialised), "compute", {{3, packed(1)}});
  EXPECT_THAT(message, HasSubstr("step limit of 10000"));
  EXPECT_THAT(message, HasSubstr("loop at line 12"));
}

TEST_F(Interpreter, SubgroupsHaveTheDevicesSize) {
  invocation.lane = 13;
  invocation.subgroup_size = 8;
  EXPECT_EQ(stored(run(bytes_of(subgroups), "compute")),
            (Numbers{92, 50, 13, 54, 12, 11, 14, 9, 10, 0xaa, 2, 31, 0, 1, 1}));
  invocation.subgroup_size = 32;
  EXPECT_EQ(stored(run(bytes_of(subgroups), "compute")).at(0), 120);
}

TEST_F(Interpreter, LanesReconverge) {
  invocation.subgroup_size = 8;
  const auto company = [&](uint32_t lane) {
    invocation.lane = lane;
    return stored(run(bytes_of(subgroups), "compute", {{0, packed(1)}}));
  };
  // In each turn one of lanes 4 to 7 skips, and one more of lanes 0 to 2 has left.
  EXPECT_EQ(company(3), (Numbers{6, 8, 7, 6, 5, 4, 8}));
  EXPECT_EQ(company(4), (Numbers{2, 8, 6, 5, 4, 8}));
}

TEST_F(Interpreter, AWorkgroupSharesMemory) {
  host.push_constants = packed(-1.F);
  invocation.lane = 3;
  invocation.subgroup_size = 8;
  const Outcome outcome = run(bytes_of(workgroup), "compute");
  EXPECT_EQ(stored(outcome), (Numbers{2016, 64, 32, 3, 0.25}));
  EXPECT_FALSE(outcome.stores.at(0).value.doubts.any() || outcome.stores.at(1).value.doubts.any());
  EXPECT_TRUE(outcome.stores.at(3).value.doubts.scheduled);
  EXPECT_THAT(caveats(run(bytes_of(workgroup), "compute", {{0, packed(0)}})),
              HasSubstr("`sums` is used by two threads with no barrier between them"));
}

TEST_F(Interpreter, FindsTheThreadThatStoresAnInfinity) {
  host.push_constants = packed(41.F);
  EXPECT_FALSE(run(bytes_of(workgroup), "compute").not_finite);
  invocation.any_lane_not_finite = true;
  const Outcome outcome = run(bytes_of(workgroup), "compute");
  EXPECT_EQ(outcome.not_finite_lane, 41);
  EXPECT_EQ(outcome.not_finite.value().place.line, 28);
}

TEST_F(Interpreter, EvaluatesPhisTogether) {
  const Bytes swaps = assembled(R"(
      OpBranch %loop
      %loop = OpLabel
      %a = OpPhi %float %low %entry %b %loop
      %b = OpPhi %float %high %entry %a %loop
      %turn = OpPhi %uint %zero %entry %next %loop
      OpStore %result %b
      %next = OpIAdd %uint %turn %one
      %again = OpULessThan %bool %next %three
      OpLoopMerge %end %loop None
      OpBranchConditional %again %loop %end
      %end = OpLabel)");
  EXPECT_EQ(stored(run(swaps, "compute")), (Numbers{20, 10, 20}));
}

TEST_F(Interpreter, NamesWhatItCannotRun) {
  EXPECT_THAT(refusal(assembled("OpRayQueryTerminateKHR %result"), "compute"), HasSubstr("OpRayQueryTerminateKHR"));
  EXPECT_THAT(refusal(assembled("%none = OpFunctionCall %void %main"), "compute"), HasSubstr("nested without end"));
  EXPECT_THAT(refusal(bytes_of(transform), "geometry"), HasSubstr("cannot run a geometry shader"));
}

TEST(Damage, SeededMutations) {
  constexpr int rounds = 150;
  std::mt19937_64 random(5);
  for (const ByteView module : {bytes_of(lit_non_semantic), bytes_of(quad), bytes_of(transform), bytes_of(images),
                                bytes_of(arithmetic), bytes_of(layouts), bytes_of(subgroups), bytes_of(workgroup)}) {
    int ran = 0;
    for (int round = 0; round < rounds; ++round) {
      Bytes mutated(module.begin(), module.end());
      for (uint64_t left = 1 + random() % 6; left > 0; --left) {
        // Most go to a word's low byte, which turns one id or opcode into another that exists.
        const size_t at = random() % mutated.size() & (random() % 8 != 0 ? ~size_t{3} : ~size_t{0});
        mutated[at] = static_cast<uint8_t>(random());
      }
      ran += LLVMFuzzerTestOneInput(mutated.data(), mutated.size()) == 0 ? 1 : 0;
    }
    // Mutations that all stopped at the loader would say nothing about the rest.
    EXPECT_GT(ran, rounds / 8);
    EXPECT_LT(ran, rounds);
  }
}

}  // namespace
}  // namespace gpuwhy::interpreter
