// One dynamic rendering that reads its own attachments, Target and "Extra", with both kinds of index remapped. Extra
// is not stored. A read swaps red and blue, and adds a colour of its own.
//
//   marker       colour          how
//   (Paint)                      Extra becomes 10+f, 20, 30, through location 0; Target is left alone
//   Read         30, 20, 10+f    Extra, as input attachment 0
//   Read again   30, 21, 10+f    the same, with nothing set again
//   (Repaint)                    Extra becomes 40+f, 50, 60
//   Read anew    60, 50, 40+f
//   Own          5+f, 105, 5     Target itself, as input attachment 0
#include "recipe.h"

#include "flat_frag.spv.h"
#include "local_frag.spv.h"
#include "rect_vert.spv.h"

namespace features {
namespace {

constexpr VkImageLayout local = VK_IMAGE_LAYOUT_RENDERING_LOCAL_READ;
using Indices = std::array<uint32_t, 2>;
constexpr Indices only_target{0, VK_ATTACHMENT_UNUSED};
constexpr Indices only_extra{VK_ATTACHMENT_UNUSED, 0};

struct Remapped {
  Remapped(Gpu& gpu, const std::string& name, std::span<const uint32_t> fragment, const Indices& writes,
           const Indices& reads, const Image& read)
      : locations{VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_LOCATION_INFO, nullptr, 2, writes.data()},
        inputs{VK_STRUCTURE_TYPE_RENDERING_INPUT_ATTACHMENT_INDEX_INFO, nullptr, 2, reads.data()},
        set(make_set(gpu, name + " set",
                     {{.type = VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT, .image = {nullptr, read.view, local}}})) {
    VkRenderingAttachmentLocationInfo both = locations;
    both.pNext = &inputs;
    pipeline = Recipe{.layout = make_layout(gpu, {set.layout}),
                      .stages = {shader_stage(gpu, VK_SHADER_STAGE_VERTEX_BIT, rect_vert),
                                 shader_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, fragment)},
                      .colors = 2,
                      .chain = &both}
                   .make(gpu, name);
  }

  // Also orders the attachments' accesses so far before those to come.
  void bind(const Gpu& gpu, VkCommandBuffer cmd) const {
    constexpr VkPipelineStageFlags stages =
        VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT | VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
                                 VK_ACCESS_INPUT_ATTACHMENT_READ_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT};
    vkCmdPipelineBarrier(cmd, stages, stages, VK_DEPENDENCY_BY_REGION_BIT, 1, &memory, 0, nullptr, 0, nullptr);
    PROC(vkCmdSetRenderingAttachmentLocations)(cmd, &locations);
    PROC(vkCmdSetRenderingInputAttachmentIndices)(cmd, &inputs);
    pipeline.bind(cmd, set);
  }

  VkRenderingAttachmentLocationInfo locations;
  VkRenderingInputAttachmentIndexInfo inputs;
  Set set;
  Pipeline pipeline;
};

}  // namespace

void local_read(const Options& options) {
  Stage stage("local_read", {.version = VK_API_VERSION_1_4, .features = {FEATURE_1_4(dynamicRenderingLocalRead)}},
              VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT);
  Gpu& gpu = stage.gpu;
  const Image extra = make_target(gpu, "Extra", VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT);
  const Remapped painter(gpu, "Painter", flat_frag, only_extra, only_target, stage.target);
  const Remapped reader(gpu, "Reader", local_frag, only_target, only_extra, extra);
  const Remapped own_reader(gpu, "Own reader", local_frag, only_target, only_target, stage.target);

  VkCommandBuffer cmd = stage.cmd;
  const auto paint = [&](const char* marker, Rgba color) {
    painter.bind(gpu, cmd);
    gpu.marked(cmd, marker, [&] { draw(cmd, painter.pipeline, {.color = floats(color)}); });
    reader.bind(gpu, cmd);
  };
  stage.play(options, [&](uint32_t f) {
    stage.move_target(local);
    transition(cmd, extra, VK_IMAGE_LAYOUT_UNDEFINED, local);
    VkRenderingAttachmentInfo unstored = cleared(extra.view, local, {});
    unstored.storeOp = VK_ATTACHMENT_STORE_OP_DONT_CARE;
    render_into(cmd, {cleared(stage.target.view, local, clear_to(stage.background())), unstored}, [&] {
      paint("Paint", {10 + f, 20, 30});
      stage.step("Read", {30, 20, 10 + f}, [&] { stage.fill(reader.pipeline); });
      stage.step("Read again", {30, 21, 10 + f}, [&] { stage.fill(reader.pipeline, {0, 1, 0}); });
      paint("Repaint", {40 + f, 50, 60});
      stage.step("Read anew", {60, 50, 40 + f}, [&] { stage.fill(reader.pipeline); });
      own_reader.bind(gpu, cmd);
      stage.step("Own", {5 + f, 105, 5}, [&] { stage.fill(own_reader.pipeline, {0, 100, 0}); });
    });
  });
}

}  // namespace features
