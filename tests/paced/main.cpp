// A program whose pace is known by construction. Each frame has, under the marker "Scene":
//   Before, Heavy, After  one draw each on 128 by 128 pixels; only Heavy's shader loops, `--rounds` times
//   Count                 adds 1, 2, 3 and 4 to the buffer "Counter"
//   Empty                 nothing
// With `--markers N`, Heavy's pass also has N markers "Item ..." around empty draws. Its real draw is under "Real",
// which comes after the first of them.
// After leaves 51, 102, 153 in the image "After colour". Every shader module is destroyed once its pipeline is made.
// With `--window 0` it never presents, and with `--window 2` it enables swapchains all the same.
#include <algorithm>
#include <chrono>
#include <csignal>
#include <map>
#include <optional>
#include <thread>

#include "count_comp.spv.h"
#include "cover_vert.spv.h"
#include "kit/passes.h"
#include "kit/pipelines.h"
#include "kit/window.h"
#include "rounds_frag.spv.h"
#include "tint_frag.spv.h"

namespace {

using namespace kit;
using std::chrono::milliseconds;
using Options = std::map<std::string, uint32_t>;

constexpr uint32_t never = UINT32_MAX;
constexpr milliseconds hitch_time{400};
constexpr VkDeviceSize upload_bytes = 64 << 20;

Options options_in(int argc, char** argv) {
  Options options{{"--frames", 40},   {"--rounds", 0},       {"--spin", 0},           {"--sleep", 0},
                  {"--window", 1},    {"--once", 0},         {"--leak", 0},           {"--odd", 0},
                  {"--crash", never}, {"--pipeline", never}, {"--allocation", never}, {"--upload", never},
                  {"--wait", never},  {"--gpu", never},      {"--cpu", never},        {"--markers", 0}};
  for (int at = 1; at < argc; at += 2) {
    if (!options.contains(argv[at])) die(std::string("there is no flag ") + argv[at]);
    options[argv[at]] = parse_count(argv[at], argv[at + 1]);
  }
  return options;
}

void repeat_for(milliseconds time, const auto& work) {
  for (const auto end = std::chrono::steady_clock::now() + time; std::chrono::steady_clock::now() < end;) work();
}

class Paced {
 public:
  explicit Paced(Options options) : options_(std::move(options)) {
    if (options_["--window"] == 1) window_.emplace(gpu_, VkExtent2D{128, 128});
    if (options_["--upload"] != never) {
      staging_ = make_buffer(gpu_, "Staging", upload_bytes, VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Memory::mapped);
      terrain_ = make_buffer(gpu_, "Terrain", upload_bytes, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    }
    std::ranges::fill(counter_.as<uint32_t>(), 0);
  }

  void run() {
    for (frame_ = 0; frame_ < options_["--frames"]; ++frame_) {
      window_ ? void(window_->acquire()) : gpu_.wait();
      hold_up();
      if (frame_ == 0 || options_["--once"] == 0) record();
      gpu_.submit({cmd_});
      if (window_) window_->show(after_.image);
    }
    if (options_["--leak"] != 0) leak();
  }

 private:
  struct Drawn {
    Image image;
    Pass pass;
    Pipeline pipeline;
  };

  Pipeline pipeline_for(const std::string& name, const Pass& pass, std::span<const uint32_t> code) {
    VkShaderModule vertex = make_shader(gpu_, name + " vertex", cover_vert);
    VkShaderModule fragment = make_shader(gpu_, name + " fragment", code);
    const Pipeline made = make_pipeline(gpu_, {name + " pipeline", layout_, vertex, fragment, pass.render_pass});
    gpu_.destroy(vertex);
    gpu_.destroy(fragment);
    return made;
  }

  Drawn make_drawn(const std::string& name, std::span<const uint32_t> code) {
    Drawn made{make_image(gpu_, {name + " colour",
                                 VK_FORMAT_R8G8B8A8_UNORM,
                                 {128, 128, 1},
                                 VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT})};
    made.pass =
        make_pass(gpu_, name + " pass", {{.image = &made.image, .after = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL}});
    made.pipeline = pipeline_for(name, made.pass, code);
    return made;
  }

  bool is_at(const char* flag) { return options_[flag] == frame_; }

  void hold_up() {
    repeat_for(is_at("--cpu") ? hitch_time : milliseconds(options_["--spin"]), [] {});
    std::this_thread::sleep_for(milliseconds(options_["--sleep"]));
    if (is_at("--crash")) {
      std::signal(SIGSEGV, SIG_DFL);  // past a sanitizer's handler
      std::raise(SIGSEGV);
    }
    if (is_at("--pipeline"))
      repeat_for(hitch_time, [&] { gpu_.destroy(pipeline_for("Late", heavy_.pass, rounds_frag).handle); });
    if (is_at("--allocation")) {
      repeat_for(hitch_time,
                 [&] { destroy(gpu_, make_buffer(gpu_, "Late", 64 << 20, VK_BUFFER_USAGE_TRANSFER_DST_BIT)); });
    }
    if (is_at("--wait")) {
      VkFence fence = gpu_.create(vkCreateFence, vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
      vkWaitForFences(gpu_.device, 1, &fence, VK_TRUE, std::chrono::nanoseconds(hitch_time).count());
    }
  }

  void draw(const std::string& marker, const Drawn& drawn, uint32_t rounds, uint32_t markers = 0) {
    gpu_.marked(cmd_, marker, [&] {
      drawn.pass.begin(cmd_, {{}});
      drawn.pipeline.bind(cmd_);
      push(cmd_, layout_, rounds);
      if (markers == 0) vkCmdDraw(cmd_, 3, 1, 0, 0);
      for (uint32_t item = 0; item < markers; ++item) {
        gpu_.marked(cmd_, "Item " + std::to_string(item) + std::string(100, '.'), [&] { vkCmdDraw(cmd_, 0, 1, 0, 0); });
        if (item == 0) gpu_.marked(cmd_, "Real", [&] { vkCmdDraw(cmd_, 3, 1, 0, 0); });
      }
      vkCmdEndRenderPass(cmd_);
    });
  }

  void record() {
    const bool odd = options_["--odd"] != 0;
    Gpu::begin(cmd_, 0);
    for (int copy = 0; is_at("--upload") && copy < 16; ++copy) {
      const VkBufferCopy whole{0, 0, upload_bytes};
      vkCmdCopyBuffer(cmd_, staging_.handle, terrain_.handle, 1, &whole);
      barrier(cmd_);
    }
    gpu_.begin_marker(cmd_, "Scene");
    draw("Before", before_, 0);
    draw(odd ? "Heavy\x1b[2J\n\xff" : "Heavy", heavy_, is_at("--gpu") ? 3000 : options_["--rounds"],
         options_["--markers"]);
    draw("After", after_, 0);
    gpu_.marked(cmd_, "Count", [&] {
      barrier(cmd_);
      count_.bind(cmd_, set_);
      vkCmdDispatch(cmd_, 1, 1, 1);
    });
    gpu_.marked(cmd_, "Empty", [] {});
    if (!odd) gpu_.end_marker(cmd_);
    Gpu::end(cmd_);
  }

  void leak() {
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 4096, .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
    for (const char* name : {"Forgotten", "Forgotten", "Lost"}) {
      VkBuffer buffer{};
      check(vkCreateBuffer(gpu_.device, &info, nullptr, &buffer));
      gpu_.named(buffer, name);
    }
  }

  Options options_;
  Gpu gpu_{{.program = "paced", .present = options_["--window"] != 0}};
  std::optional<Window> window_;
  VkCommandBuffer cmd_ = gpu_.command_buffer("Frame");
  VkPipelineLayout layout_ = make_layout(gpu_);
  Drawn before_ = make_drawn("Before", rounds_frag);
  Drawn heavy_ = make_drawn("Heavy", rounds_frag);
  Drawn after_ = make_drawn("After", tint_frag);
  Buffer counter_ = make_buffer(gpu_, "Counter", 16, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, Memory::mapped);
  Set set_ = make_set(gpu_, "Counter set", {storage(counter_)});
  Pipeline count_ = make_compute_pipeline(gpu_, "Count pipeline", make_layout(gpu_, {set_.layout}),
                                          make_shader(gpu_, "count.comp", count_comp));
  Buffer staging_;
  Buffer terrain_;
  uint32_t frame_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  Paced(options_in(argc, argv)).run();
}
