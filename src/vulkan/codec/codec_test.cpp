#include <gtest/gtest.h>

#include <random>
#include <set>

#include "vulkan/codec/decode.h"
#include "vulkan/codec/describe.h"
#include "vulkan/codec/encode.h"
#include "vulkan/codec/scalar.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace gpuwhy::vulkan {
namespace {

using namespace schema;

// Ids differ from handles, so a handle that skipped either map would show.
struct TestFacts : Facts, HandleMap {
  ObjectId id_of(VkObjectType type, uint64_t handle) override { return ObjectId{handle + type}; }
  uint64_t handle_of(VkObjectType type, ObjectId id) override { return std::to_underlying(id) - type; }
  SubpassUse subpass_use(VkRenderPass /*pass*/, uint32_t subpass) override {
    return {.color = (subpass & 1) != 0, .depth_stencil = (subpass & 2) != 0};
  }
  void unknown_structure(VkStructureType tag) override { unknown.push_back(tag); }

  std::vector<VkStructureType> unknown;
};

template <class T>
const T* garbage() {
  return handle_from<const T*>(0x10);
}

// Fills any structure with random values, and chains random structures to it.
class Filler {
 public:
  explicit Filler(uint32_t seed) : random_(seed) {}

  CallRef call(Call call) {
    auto* data = static_cast<uint8_t*>(arena_.allocate(info(call).arguments.size));
    members(info(call).arguments, data, 0);
    return {call, data};
  }

 private:
  // Small numbers are frequent, as they are the enumerators that conditions test.
  uint64_t number() { return random_() % 2 == 0 ? random_() % 11 : random_() >> (random_() % 64); }

  void element(const Member& member, uint8_t* at, int depth) {
    switch (member.kind) {
      case Kind::structure: return structure(structures[member.detail], at, depth + 1);
      case Kind::handle: return store(at, random_() % 4 == 0 ? 0 : 1 + (random_() >> 8));
      case Kind::enumeration: return store_unsigned(at, member.size, member.is_count ? 1 : number() % INT32_MAX);
      case Kind::string: {
        const std::span<char> text = arena_.array<char>(1 + random_() % 9);
        for (char& letter : text.first(text.size() - 1)) letter = static_cast<char>(1 + random_() % 255);
        return store(at, member.optional && random_() % 4 == 0 ? nullptr : text.data());
      }
      default: return store_unsigned(at, member.size, member.is_count ? random_() % 4 : number());
    }
  }

  void members(const Structure& type, uint8_t* data, int depth) {
    for (const bool pointers : {false, true}) {
      for (const Member& member : type.members) {
        if (member.pointer != pointers || (member.pointer && member.optional && random_() % 5 == 0)) continue;
        const uint64_t count = member.count_in(data);
        uint8_t* at = data + member.offset;
        if (member.pointer) {
          at = static_cast<uint8_t*>(arena_.allocate(count * member.size));
          store(data + member.offset, at);
        }
        for (uint64_t index = 0; index < count; ++index) element(member, at + index * member.size, depth);
      }
    }
  }

  void structure(const Structure& type, uint8_t* data, int depth) {
    members(type, data, depth);
    if (type.form != Form::tagged) return;
    auto* last = reinterpret_cast<VkBaseOutStructure*>(data);
    last->sType = type.tag;
    while (depth < 3 && random_() % 2 == 0) {
      const Tag* tag = &tags[random_() % tags.size()];
      while (tag->role != Role::chained) tag = &tags[random_() % tags.size()];
      last = last->pNext = static_cast<VkBaseOutStructure*>(arena_.allocate(tag->size));
      last->sType = tag->tag;
      members(structures[tag->structure], reinterpret_cast<uint8_t*>(last), depth + 1);
    }
  }

  std::mt19937_64 random_;
  Arena arena_;
};

// Compares an original with its decoded copy in memory, and notes which members it has compared.
class Comparer {
 public:
  void members(const Scope& scope, const uint8_t* copy) {
    for (const Member& member : scope.type.members) {
      const uint8_t* left = static_cast<const uint8_t*>(scope.data) + member.offset;
      const uint8_t* right = copy + member.offset;
      if (member.pointer) {
        left = member.valid == nullptr || member.valid(scope) ? load<const uint8_t*>(left) : nullptr;
        right = load<const uint8_t*>(right);
        ASSERT_EQ(left == nullptr, right == nullptr) << scope.type.name << "." << member.name;
        if (left == nullptr) continue;
      }
      for (uint64_t index = 0; index < member.count_in(scope.data); ++index) {
        element(member, scope, left + index * member.size, right + index * member.size);
      }
      compared.insert(&member);
    }
  }

  std::set<const Member*> compared;

 private:
  void element(const Member& member, const Scope& scope, const uint8_t* left, const uint8_t* right) {
    if (member.kind == Kind::structure) {
      structure({left, structures[member.detail], &scope, scope.facts}, right);
    } else if (member.kind == Kind::string) {
      EXPECT_STREQ(load<const char*>(left), load<const char*>(right));
    } else if (member.output && load<uint64_t>(left) != 0) {
      EXPECT_EQ(load<uint64_t>(left) + member.detail, load<uint64_t>(right));
    } else {
      EXPECT_EQ(std::memcmp(left, right, member.size), 0) << scope.type.name << "." << member.name;
    }
  }

  void structure(const Scope& scope, const uint8_t* copy) {
    members(scope, copy);
    if (scope.type.form != Form::tagged) return;
    auto* left = static_cast<const VkBaseInStructure*>(scope.data);
    auto* right = reinterpret_cast<const VkBaseInStructure*>(copy);
    for (; left != nullptr && right != nullptr; left = left->pNext, right = right->pNext) {
      ASSERT_EQ(left->sType, right->sType);
      if (left == scope.data) continue;
      members({left, structures[find_tag(left->sType)->structure], &scope, scope.facts},
              reinterpret_cast<const uint8_t*>(right));
    }
    EXPECT_EQ(left, right);
  }
};

std::vector<Call> recorded_calls() {
  std::vector<Call> result;
  for (size_t index = 0; index < call_count; ++index) {
    if (calls[index].recorded) result.push_back(static_cast<Call>(index));
  }
  return result;
}

Bytes encoded(CallRef call, TestFacts& facts) {
  WireWriter out;
  encode(call, facts, out);
  return out.copy();
}

TEST(Codec, EveryCallAndStructureSurvivesARoundTrip) {
  TestFacts facts;
  Comparer comparer;
  uint32_t seed = 0;
  for (const Call call : recorded_calls()) {
    for (int round = 0; round < 2000; ++round) {
      Filler filler(++seed);
      const CallRef original = filler.call(call);
      const Bytes bytes = encoded(original, facts);
      Arena arena;
      WireReader in(bytes);
      const auto copy = decode(in, arena, &facts);
      ASSERT_TRUE(copy && copy->call() == call && in.at_end()) << original.name() << ", seed " << seed;
      comparer.members({original.arguments(), original.info().arguments, nullptr, facts},
                       static_cast<const uint8_t*>(copy->arguments()));
      ASSERT_FALSE(HasFailure()) << original.name() << ", seed " << seed;
    }
  }
  std::vector<Structure> all(structures.begin(), structures.end());
  for (const CallInfo& call : calls) all.push_back(call.arguments);
  for (const Structure& type : all) {
    // The structure that holds this union has members of its own for it.
    if (std::string_view(type.name) == "VkAccelerationStructureGeometryDataKHR") continue;
    for (const Member& member : type.members) {
      EXPECT_TRUE(comparer.compared.contains(&member)) << type.name << "." << member.name << " was never tried";
    }
  }
}

// The round trip trusts the tables, so check them against the compiler's sizes: no member may be missing.
TEST(Codec, MembersCoverTheirStructures) {
  const std::set<std::string_view> with_ignored_members{"VkAccelerationStructureBuildGeometryInfoKHR",
                                                        "VkDeviceCreateInfo", "VkPipelineCacheCreateInfo",
                                                        "VkPresentInfoKHR", "VkRayTracingShaderGroupCreateInfoKHR"};
  for (const Structure& type : structures) {
    if (type.form == Form::is_union || with_ignored_members.contains(type.name)) continue;
    uint64_t end = type.form == Form::tagged ? sizeof(VkBaseInStructure) : 0;
    for (const Member& member : type.members) {
      // A union's members lie over each other, the largest first.
      if (!member.pointer && member.count != nullptr && member.offset < end) continue;
      const uint32_t alignment = member.pointer ? 8 : std::min<uint32_t>(member.size, 8);
      EXPECT_TRUE(member.offset == end || member.offset == round_up(end, alignment)) << type.name << "." << member.name;
      end = member.offset + (member.pointer ? sizeof(void*) : uint64_t{member.size} * member.fixed_count);
    }
    EXPECT_TRUE(type.size == end || type.size == round_up(end, 8)) << type.name;
  }
}

TEST(Codec, DamagedCallsAreRefusedOrSafe) {
  TestFacts facts;
  std::mt19937 random(7);
  for (const Call call : recorded_calls()) {
    Filler filler(random());
    const Bytes bytes = encoded(filler.call(call), facts);
    for (size_t size = 0; size < bytes.size(); ++size) {
      Arena arena;
      ASSERT_FALSE(decode(ByteView(bytes).first(size), arena)) << info(call).arguments.name << " cut at " << size;
    }
    for (int round = 0; round < 50; ++round) {
      Bytes damaged = bytes;
      damaged[random() % damaged.size()] = random();
      LLVMFuzzerTestOneInput(damaged.data(), damaged.size());
    }
  }
}

// Captures hold these bytes, so they may never change.
TEST(Codec, StoredFormIsStable) {
  TestFacts facts;
  args::vkCmdDrawIndexed draw{.indexCount = 300, .instanceCount = 1, .firstIndex = 2, .vertexOffset = -3};
  const Bytes bytes = encoded(draw, facts);
  uint32_t fnv = 0x811c9dc5;
  for (const char letter : std::string_view("vkCmdDrawIndexed")) fnv = (fnv ^ letter) * 0x01000193;
  EXPECT_EQ(load<uint32_t>(bytes.data()), fnv);
  EXPECT_EQ(Bytes(bytes.begin() + 4, bytes.end()), (Bytes{0xac, 0x02, 1, 2, 5, 0}));
  EXPECT_EQ(find_call("vkCmdBeginRenderingKHR"), Call::vkCmdBeginRendering);
}

TEST(Codec, IgnoredPointersAreNotFollowed) {
  const VkFormat format = VK_FORMAT_R8_UNORM;
  const VkBaseInStructure unknown{.sType = static_cast<VkStructureType>(1999999999)};
  const VkPipelineRenderingCreateInfo formats{.sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                              .pNext = &unknown,
                                              .colorAttachmentCount = 1,
                                              .pColorAttachmentFormats = &format};
  const std::array states{VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_VERTEX_INPUT_EXT};
  const VkPipelineDynamicStateCreateInfo dynamic{.dynamicStateCount = 2, .pDynamicStates = states.data()};
  const VkRect2D scissor{{1, 2}, {3, 4}};
  const VkPipelineViewportStateCreateInfo viewport{
      .viewportCount = 1, .pViewports = garbage<VkViewport>(), .scissorCount = 1, .pScissors = &scissor};
  const VkGraphicsPipelineCreateInfo pipeline{.pNext = &formats,
                                              .pVertexInputState = garbage<VkPipelineVertexInputStateCreateInfo>(),
                                              .pTessellationState = garbage<VkPipelineTessellationStateCreateInfo>(),
                                              .pViewportState = &viewport,
                                              .pDepthStencilState = garbage<VkPipelineDepthStencilStateCreateInfo>(),
                                              .pDynamicState = &dynamic};
  VkPipeline handle = VK_NULL_HANDLE;
  args::vkCreateGraphicsPipelines create{.createInfoCount = 1, .pCreateInfos = &pipeline, .pPipelines = &handle};

  TestFacts facts;
  Arena arena;
  const Json shown = describe(decode(encoded(create, facts), arena).value())["pCreateInfos"][0];
  EXPECT_TRUE(shown["pVertexInputState"].is_null());
  EXPECT_TRUE(shown["pViewportState"]["pViewports"].is_null());
  EXPECT_EQ(shown["pViewportState"]["pScissors"][0]["extent"]["height"], 4);
  EXPECT_EQ(shown["pNext"]["VkPipelineRenderingCreateInfo"]["pColorAttachmentFormats"][0], "VK_FORMAT_R8_UNORM");
  EXPECT_EQ(facts.unknown, std::vector{unknown.sType});
}

}  // namespace
}  // namespace gpuwhy::vulkan
