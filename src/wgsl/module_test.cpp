#include "wgsl/module.h"

#include <gmock/gmock.h>

#include <random>

#include "base/bytes.h"
#include "wgsl/constants.h"
#include "wgsl/rewrite.h"
#include "wgsl/values.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace gpuwhy::wgsl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view sample = R"(enable subgroups;
diagnostic(off, chromium.unreachable_code);
diagnostic(off, derivative_uniformity);
/* a /* nested */ @vertex fn hidden() {} */
const half = 2u;
alias Colour = vec3f;
struct Light { colour: Colour, power: f32, @size(32) cone: vec2<f32>, @align(32) turn: mat3x3f }
struct Scene { count: u32, lights: array<Light, half * (1 + 1)>, rest: array<vec3<u32>> }
struct Given { @builtin(position) at: vec4f, @location(3) @interpolate(flat) id: u32 }
@group(0) @binding(0) var<storage> scene: Scene;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
@group(1) @binding(half) var<storage, read_write> counts: array<atomic<u32>>;
@group(2) @binding(0) var video: texture_external;
@group(2) @binding(1) var painted: texture_storage_2d<rgba8unorm, write>;
fn helper(scene: f32) -> f32 { let p = &counts[0]; let q = p; return scene + sums[0]; }
@compute @workgroup_size(8, half) fn work() { sums[u32(helper(1.0))] += 1.0; textureStore(painted, vec2(0), vec4f()); }
@fragment fn shade(given: Given, @location(1) uv: vec2f) -> @location(0) vec4f {
  { let sums = 1.0; }
  let same = sums[0] == 2.0;
  let counts = scene.count;
  return textureLoad(video, vec2(counts));
})";

std::vector<std::string> uses_of(const EntryPoint& entry) {
  std::vector<std::string> all;
  for (const BindingUse& use : entry.uses)
    all.push_back(use.binding.name + (use.reads ? " r" : "") + (use.writes ? " w" : ""));
  return all;
}

TEST(Reflect, LaysStructuresOutAsTheSpecificationDoes) {
  const Type scene = *reflect(sample).bindings.at(0).type;
  const Type& light = *scene.members.at(1).type->element;
  std::vector<uint64_t> offsets;
  for (const Member& member : light.members) offsets.push_back(member.offset);
  EXPECT_THAT(offsets, ElementsAre(0, 12, 16, 64));
  EXPECT_EQ(light.size, 128);
  EXPECT_EQ(scene.members.at(1).offset, 32);
  EXPECT_EQ(scene.members.at(2).offset, 32 + 4 * 128);
  EXPECT_EQ(scene.members.at(2).type->stride, 16);
}

TEST(Reflect, FollowsCallsAndHeedsShadowing) {
  const Module module = reflect(sample);
  ASSERT_EQ(module.entry_points.size(), 2);
  EXPECT_THAT(uses_of(*module.find("compute", "")), ElementsAre("sums r w", "counts r w", "painted w"));
  EXPECT_THAT(uses_of(*module.find("fragment", "shade")), ElementsAre("scene r", "sums r", "video r"));
  EXPECT_THAT(*module.entry_points[0].workgroup_size, ElementsAre(8, 2, 1));
  EXPECT_EQ(module.entry_points[1].inputs.at(0).name, "id");
  EXPECT_EQ(module.entry_points[1].inputs.at(1).location, 1);
  EXPECT_EQ(module.entry_points[1].outputs.at(0).location, 0);
}

TEST(Reflect, GivesNoValuesWhereALengthIsUnknown) {
  const Module module =
      reflect("struct S { a: array<f32, (1 << 2)>, b: f32 } @group(0) @binding(0) var<storage> s: S;");
  EXPECT_EQ(module.bindings.at(0).type->kind, Type::Kind::opaque);
}

TEST(Values, AreNullWhereBytesAreUnknown) {
  const std::array<uint32_t, 12> words{1, 2, 3, 0, 4, 5, 6, 0, 7, 8, 9, 0};
  const Memory memory{sizeof words, [&](uint64_t offset, std::span<uint8_t> into) {
                        std::ranges::copy(bytes_of(words).subspan(offset, into.size()), into.begin());
                        return offset != 20;
                      }};
  const Values found = read_values("rest", *reflect(sample).bindings.at(0).type->members.at(2).type, memory, 1, 1);
  EXPECT_EQ(found.values.dump(), R"({"rest":[[4,null,6]]})");
  EXPECT_EQ(found.array["total"], 3);
}

TEST(Rewrite, KeepsLinesAndLeavesPointersAlone) {
  const std::string text = for_replay(sample, true);
  EXPECT_EQ(std::ranges::count(text, '\n'), std::ranges::count(sample, '\n'));
  EXPECT_FALSE(text.contains("subgroups") || text.contains("chromium") || text.contains("texture_external"));
  for (const char* part : {"derivative_uniformity", "let p =", "let q =", "var same =", "vec2(counts), 0)"})
    EXPECT_THAT(text, HasSubstr(part));
}

TEST(Rewrite, LeavesConstantsToRunTimeOnTheSameLines) {
  EXPECT_EQ(
      with_late_constants("const b = a * 2;\nconst a: f32 = mix(0.5,\n1, 2);\nfn f() { const c = b; g(v.a, c); }"),
      "\n\n\nfn f() { let c = (  f32( mix(0.5f, 1, 2)) * 2); g(v.a, c); }");
  for (const char* kept : {"const n = 4; var<private> v: array<f32, n>;",
                           "const t = 1; const a = mix(0, 1, t); fn f(t: f32) -> f32 { return a; }"})
    EXPECT_EQ(with_late_constants(kept), kept);
}

TEST(Rewrite, KeepsAnAutomaticLayout) {
  const std::string declared = "@group(0) @binding(0) var<uniform> tint: vec4f; ";
  const std::string using_it = declared + "@fragment fn main() -> @location(0) vec4f { return tint; }";
  const std::string plain = "@fragment fn main() -> @location(0) vec4f { return vec4f(); }";
  EXPECT_THAT(*with_same_bindings(using_it, declared + plain), HasSubstr("{ _ = &tint; return"));
  EXPECT_THAT(with_same_bindings(using_it, plain).error().message, HasSubstr("keep the declaration of `tint`"));
  EXPECT_THAT(with_same_bindings(plain, using_it).error().message, HasSubstr("now uses `tint`"));
}

TEST(Reflect, SurvivesDamageAndRecursion) {
  std::mt19937 random(8);
  for (int round = 0; round < 400; ++round) {
    std::string text(sample.substr(0, round % 4 == 0 ? random() % sample.size() + 1 : sample.size()));
    for (int change = 0; change < 6; ++change) text[random() % text.size()] = sample[random() % sample.size()];
    EXPECT_EQ(LLVMFuzzerTestOneInput(text_bytes(text).data(), text.size()), 0);
  }
  const Module cyclic = reflect(
      "struct A { a: A } const n = n; @group(n) @binding(0) var<uniform> x: A;"
      "@group(0) @binding(0) var<uniform> y: A;");
  EXPECT_EQ(cyclic.bindings.at(0).name, "y");
  EXPECT_EQ(cyclic.bindings.at(0).type->kind, Type::Kind::opaque);
}

}  // namespace
}  // namespace gpuwhy::wgsl
