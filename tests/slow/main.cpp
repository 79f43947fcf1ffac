// Frames whose cost is known by construction. Each pass is under a marker that says what was planted in it.
#include <cstdint>
#include <functional>
#include <list>
#include <map>

#include "churn_comp.spv.h"
#include "cut_out_frag.spv.h"
#include "deep_frag.spv.h"
#include "grid_vert.spv.h"
#include "kit/passes.h"
#include "kit/pipelines.h"
#include "plain_frag.spv.h"
#include "waves_frag.spv.h"
#include "waves_non_semantic.spv.h"
#include "waves_stripped.spv.h"

namespace {

using namespace kit;

// The push constants of grid.vert and waves.frag.
struct Work {
  uint32_t cells = 1;
  float extent = 1;
  float depth = 0.5F;
  float depth_step = 0;
  uint32_t vertex_rounds = 0;
  uint32_t fragment_rounds = 0;
};

struct Draw {
  Work work;
  uint32_t instances = 1;
  std::string marker;
};

struct Plant {
  std::string marker;  // may be empty
  uint32_t side = 256;
  std::span<const uint32_t> fragment = plain_frag;
  std::vector<Draw> draws = {{}};
  VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
  bool blends = false;
  bool tests_depth = false;
};

// Records one frame, and submits it as the program's only submit.
class Frame {
 public:
  Frame() { Gpu::begin(cmd_); }

  void add(const Plant& plant) {
    const std::string name = plant.marker.empty() ? "Unmarked" : plant.marker;
    const VkExtent3D extent{plant.side, plant.side, 1};
    std::vector<Attachment> attachments{{&images_.emplace_back(
        make_image(gpu_, {name + " colour", plant.format, extent, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT}))}};
    if (plant.tests_depth) {
      attachments.push_back({&images_.emplace_back(make_image(
          gpu_, {name + " depth", VK_FORMAT_D16_UNORM, extent, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT}))});
    }
    const Pass pass = make_pass(gpu_, name, attachments);
    const Pipeline pipeline =
        make_pipeline(gpu_, {.name = name + " pipeline",
                             .layout = layout_,
                             .vertex = vertex_,
                             .fragment = make_shader(gpu_, name + " shader", plant.fragment),
                             .render_pass = pass.render_pass,
                             .depth_test = plant.tests_depth ? VK_COMPARE_OP_LESS : VK_COMPARE_OP_ALWAYS,
                             .depth_write = plant.tests_depth,
                             .additive = plant.blends});
    marked(plant.marker, [&] {
      pass.begin(cmd_, {{}, {.depthStencil = {1, 0}}});
      pipeline.bind(cmd_);
      for (const Draw& draw : plant.draws) {
        push(cmd_, layout_, draw.work);
        marked(draw.marker, [&] { vkCmdDraw(cmd_, 6 * draw.work.cells * draw.work.cells, draw.instances, 0, 0); });
      }
      vkCmdEndRenderPass(cmd_);
    });
  }

  // 8,192 threads.
  void churn() {
    const Buffer values = make_buffer(gpu_, "Values", 8192 * sizeof(float),
                                      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    const Set set = make_set(gpu_, "Values", {storage(values)});
    vkCmdFillBuffer(cmd_, values.handle, 0, VK_WHOLE_SIZE, 0);
    barrier(cmd_);
    marked("Churn", [&] {
      make_compute_pipeline(gpu_, "Churn", make_layout(gpu_, {set.layout}), make_shader(gpu_, "churn.comp", churn_comp))
          .bind(cmd_, set);
      vkCmdDispatch(cmd_, 128, 1, 1);
    });
  }

  void copy() {
    constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    const Buffer buffer = make_buffer(gpu_, "Large", 8 << 20, usage);
    const VkBufferCopy half{0, buffer.size / 2, buffer.size / 2};
    marked("Copy", [&] { vkCmdCopyBuffer(cmd_, buffer.handle, buffer.handle, 1, &half); });
  }

  void submit() {
    Gpu::end(cmd_);
    gpu_.submit({cmd_});
    gpu_.wait();
  }

 private:
  void marked(const std::string& marker, const std::function<void()>& record) {
    if (!marker.empty()) gpu_.begin_marker(cmd_, marker);
    record();
    if (!marker.empty()) gpu_.end_marker(cmd_);
  }

  Gpu gpu_{{.program = "slow"}};
  VkCommandBuffer cmd_ = gpu_.command_buffer("Frame");
  VkPipelineLayout layout_ = make_layout(gpu_);
  VkShaderModule vertex_ = make_shader(gpu_, "grid.vert", grid_vert);
  std::list<Image> images_;
};

// Forty draws that differ only in one constant of the 24th.
void forty(Frame& frame) {
  Plant plant{.marker = "Forty", .fragment = waves_frag, .draws = {}};
  for (uint32_t index = 0; index < 40; ++index)
    plant.draws.push_back(
        {{.extent = 0.25F, .fragment_rounds = index == 23 ? 200U : 2U}, 1, "Draw " + std::to_string(index)});
  frame.add(plant);
  frame.copy();
  frame.add({.side = 16});
}

void verdicts(Frame& frame) {
  constexpr VkFormat wide = VK_FORMAT_R16G16B16A16_SFLOAT;
  frame.add({.marker = "fill-rate", .side = 1024, .draws = {{{}, 3}}, .format = wide, .blends = true});
  frame.add({.marker = "fragment-arithmetic", .fragment = waves_frag, .draws = {{{.fragment_rounds = 10}}}});
  frame.add({.marker = "geometry", .draws = {{{.cells = 16, .vertex_rounds = 800}}}});
  frame.add({.marker = "tiny-triangles",
             .fragment = waves_frag,
             .draws = {{{.cells = 160, .fragment_rounds = 2}}},
             .tests_depth = true});
  frame.add({.marker = "overdraw", .draws = {{{}, 60}}, .format = wide, .blends = true});
  frame.add(
      {.marker = "heavy-targets", .side = 2048, .draws = {{{.extent = 0.01F}}}, .format = wide, .tests_depth = true});
  frame.churn();
}

// The same passes with nothing planted: one quad with plain shaders, on a small target.
void twins(Frame& frame) {
  constexpr VkFormat wide = VK_FORMAT_R16G16B16A16_SFLOAT;
  frame.add({.marker = "fill-rate", .side = 32, .format = wide, .blends = true});
  frame.add({.marker = "fragment-arithmetic", .side = 32, .fragment = waves_frag});
  frame.add({.marker = "geometry", .side = 32});
  frame.add({.marker = "tiny-triangles", .side = 32, .tests_depth = true});
  frame.add({.marker = "overdraw", .side = 32, .format = wide, .blends = true});
  frame.add({.marker = "heavy-targets", .side = 32, .draws = {{{.extent = 0.01F}}}, .format = wide});
}

// Of 64 by 64 pixels.
void layers(Frame& frame) {
  const Draw nearer{{.depth = 0.9F, .depth_step = -0.1F}, 5};
  const Draw further{{.depth = 0.1F, .depth_step = 0.1F}, 5};
  const Draw quarter{{.extent = 0.5F, .depth = 0.05F}};
  frame.add({.marker = "Back to front", .side = 64, .draws = {nearer, quarter}, .tests_depth = true});
  frame.add({.marker = "Front to back", .side = 64, .draws = {further}, .tests_depth = true});
  frame.add({.marker = "Writes depth", .side = 64, .fragment = deep_frag, .draws = {further}, .tests_depth = true});
  frame.add({.marker = "Cut out",
             .side = 64,
             .fragment = cut_out_frag,
             .draws = {{}, {{.depth = 0.7F}}},
             .tests_depth = true});
  frame.add({.marker = "Quarter", .side = 64, .draws = {quarter}});
}

void shaders(Frame& frame) {
  const Draw waves{{.fragment_rounds = 10}};
  frame.add({.marker = "Lines", .fragment = waves_frag, .draws = {{{.fragment_rounds = 30}}}});
  frame.add({.marker = "Non-semantic", .fragment = waves_non_semantic, .draws = {waves}});
  frame.add({.marker = "Stripped", .fragment = waves_stripped, .draws = {waves}});
  frame.add({.marker = "Vertices", .draws = {{{.cells = 32, .vertex_rounds = 4000}}}});
  frame.add({.marker = "<b>&\"a;b\"\n\xff</b>", .fragment = waves_frag, .draws = {waves}});
  frame.churn();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(Frame&)> all{
      {"forty", forty}, {"verdicts", verdicts}, {"twins", twins}, {"layers", layers}, {"shaders", shaders}};
  if (argc != 2 || !all.contains(argv[1])) die("usage: slow forty|verdicts|twins|layers|shaders");
  Frame frame;
  all.at(argv[1])(frame);
  frame.submit();
}
