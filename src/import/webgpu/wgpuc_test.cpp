#include "import/webgpu/wgpuc.h"

#include <gmock/gmock.h>

#include <random>

#include "base/base64.h"
#include "webgpu/contents.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace gpuwhy::import {
namespace {

Json command(const char* owner, const char* method, Json on, Json arguments, Json result = 0) {
  return {{"class", owner},
          {"method", method},
          {"object", std::move(on)},
          {"args", std::move(arguments)},
          {"result", std::move(result)}};
}

Json named(Json id) {
  return {{"__id", std::move(id)}};
}

// Random writes, clears and copies among three buffers, and what each holds after each submit.
struct Scribbles {
  static constexpr size_t size = 64;

  explicit Scribbles(uint32_t seed) : random(seed) {
    for (int id = 1; id <= 3; ++id) {
      buffers[id - 1] = noise(size);
      file["objects"][std::to_string(id)] = {{"id", id},
                                             {"type", "Buffer"},
                                             {"descriptor", {{"size", size}}},
                                             {"initial", {{"__base64", to_base64(buffers[id - 1])}}}};
    }
    for (int round = 0; round < 6; ++round) scribble();
  }

  Bytes noise(size_t count) {
    Bytes bytes(count);
    for (uint8_t& byte : bytes) byte = random();
    return bytes;
  }

  // The write is called last, but runs first.
  void scribble() {
    const size_t from = random() % 3;
    const size_t to = (from + 1) % 3;
    const auto [source, destination, cleared, written] =
        std::array{random() % 32, random() % 32, random() % 32, random() % 32};
    const size_t length = random() % 31 + 1;
    const Bytes data = noise(length);
    Json& commands = file["commands"];
    commands.push_back(command("GPUCommandEncoder", "copyBufferToBuffer", "_e",
                               {named(from + 1), source, named(to + 1), destination, length}));
    commands.push_back(command("GPUCommandEncoder", "clearBuffer", "_e", {named(from + 1), cleared, 5}));
    commands.push_back(command("GPUCommandEncoder", "finish", "_e", Json::array(), "_c"));
    commands.push_back(
        command("GPUQueue", "writeBuffer", 9, {named(from + 1), written, {{"__base64", to_base64(data)}}}));
    commands.push_back(command("GPUQueue", "submit", 9, Json::array({Json::array({named("_c")})})));
    std::ranges::copy(data, &buffers[from][written]);
    std::copy_n(&buffers[from][source], length, &buffers[to][destination]);
    std::fill_n(&buffers[from][cleared], 5, 0);
    history.push_back(buffers);
  }

  std::mt19937 random;
  Json file{{"tool", "gpuwhy"}};
  std::array<Bytes, 3> buffers;
  std::vector<std::array<Bytes, 3>> history;
};

TEST(Contents, FollowTheOrderOfExecution) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    const Scribbles made(seed);
    const TemporaryFolder folder = TemporaryFolder::beside(std::filesystem::temp_directory_path() / "test").value();
    File::create(folder.path() / "in").value().append(text_bytes(made.file.dump())).value();
    import_wgpuc(folder.path() / "in", "in", folder.path() / "out", "out").value();
    const capture::Capture capture = capture::Capture::open(folder.path() / "out").value();
    webgpu::Recording recording = webgpu::Recording::open(capture).value();
    webgpu::Contents contents = webgpu::Contents::of(recording).value();
    for (int64_t round = 0; round < std::ssize(made.history); ++round) {
      for (int64_t id = 1; id <= 3; ++id) {
        const ByteRange all{0, Scribbles::size};
        const webgpu::Sources sources = contents.sources(capture::ObjectId{id}, all, 5 * round + 4);
        EXPECT_TRUE(sources.unknown.empty());
        EXPECT_EQ(contents.read(sources, all).value(), made.history[round][id - 1]) << seed;
      }
    }
  }
}

constexpr std::string_view frame = R"({"objects":{"1":{"id":1,"type":"Buffer","descriptor":{"size":8}},
"-2":{"id":-2,"type":"Texture","descriptor":{"size":[1,1],"format":"r8unorm"},"mipData":[{"mipLevel":0,"__base64":"AQ=="}]},
"-2.5":{"id":-2.5,"type":"TextureView","descriptor":{"baseMipLevel":0},"texture":{"__id":-2}},
"3":{"id":3,"type":"ShaderModule","descriptor":{"code":"@group(0) @binding(0) var<uniform> a: f32; @vertex fn v() { _ = a; }"}},
"4":{"id":4,"type":"RenderPipeline","descriptor":{"vertex":{"module":{"__id":3}},"fragment":{"targets":[{}]}}},
"5":{"id":5,"type":"BindGroup","descriptor":{"entries":[{"binding":0,"resource":{"buffer":{"__id":1}}}]}},
"6":{"id":6,"type":"RenderBundle","descriptor":{"commands":[{"method":"setPipeline","args":[{"__id":4}]},
{"method":"setBindGroup","args":[0,{"__id":5},[0],0,1],"bufferData":[{"entryIndex":0,"__base64":"AAAA"}]},{"method":"draw","args":[3]}]}}},
"commands":[{"class":"GPUCommandEncoder","method":"pushDebugGroup","object":0,"args":["a"]},
{"class":"GPUCommandEncoder","method":"beginRenderPass","object":0,"args":[{"colorAttachments":[{"view":{"__id":-2.5}}]}],"result":"_1"},
{"class":"GPURenderPassEncoder","method":"executeBundles","object":"_1","args":[[{"__id":6}]]},null,
{"class":"GPURenderPassEncoder","method":"end","object":"_1","args":[]},
{"class":"GPUCommandEncoder","method":"copyTextureToBuffer","object":0,"args":[{"texture":{"__id":-2}},{"buffer":{"__id":1}},[1]]},
{"class":"GPUCommandEncoder","method":"finish","object":0,"args":[],"result":"_2"},
{"class":"GPUQueue","method":"submit","object":7,"args":[[{"__id":"_2"}]]}]})";

void gather(Json& value, std::vector<Json*>& all) {
  all.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& inner : value) gather(inner, all);
}

TEST(Wgpuc, TakesAnyValueAnywhere) {
  const Json odd = Json::parse(R"([null, -1, 1e300, 4294967296, "end", "beginRenderPass", [], {}, true, {"__id": 6}])");
  std::mt19937 random(8);
  for (int round = 0; round < 300; ++round) {
    Json file = Json::parse(frame);
    for (int change = 0; change < 3; ++change) {
      std::vector<Json*> all;
      gather(file, all);
      *all[random() % all.size()] = Json(round % 2 == 0 ? odd[random() % odd.size()] : *all[random() % all.size()]);
    }
    const std::string text = file.dump();
    EXPECT_EQ(LLVMFuzzerTestOneInput(text_bytes(text).data(), text.size()), 0);
  }
}

TEST(Base64, MakesARoundTrip) {
  EXPECT_EQ(to_base64(text_bytes("frame")), "ZnJhbWU=");
  Scribbles source(1);
  for (size_t size = 0; size < 9; ++size) {
    const Bytes bytes = source.noise(size);
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
  }
  EXPECT_FALSE(from_base64("a b="));
}

}  // namespace
}  // namespace gpuwhy::import
