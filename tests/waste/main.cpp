// Scenes with one fault planted in each, under the marker "Planted". With `clean`, each is its twin: as near to the
// fault as it can be without having it.
#include <array>
#include <cstdint>
#include <map>

#include "fill_comp.spv.h"
#include "inverts_uniform_frag.spv.h"
#include "inverts_varying_frag.spv.h"
#include "narrow_frag.spv.h"
#include "stage.h"
#include "wide_frag.spv.h"
#include "wide_optimised_frag.spv.h"

namespace waste {
namespace {

constexpr const char* planted = "Planted";

// The twin samples it.
void unread(Stage& s, bool clean) {
  const Image& extra = s.color("Extra");
  s.run([&](uint32_t) {
    s.paint({planted, &extra});
    clean ? s.sample({"Main", s.picture}, extra) : s.paint({"Main", s.picture});
  });
}

// The twin overwrites only half.
void overwritten(Stage& s, bool clean) {
  const Image& other = s.color("Other");
  s.run([&](uint32_t) {
    s.paint({"Other", &other});
    s.paint({planted, s.picture});
    s.copy(other, *s.picture, 0, clean ? side / 2 : side);
  });
}

// The same, by a pass.
void cleared_over(Stage& s, bool clean) {
  s.run([&](uint32_t) {
    s.paint({planted, s.picture});
    s.paint({.marker = "Main", .color = s.picture, .width = clean ? side / 2 : side});
  });
}

// "Feeder" is read, but only by a pass whose own result is not.
void chain(Stage& s, bool clean) {
  const Image& first = s.color("First");
  const Image& second = s.color("Second");
  s.run([&](uint32_t) {
    s.paint({"Feeder", &first});
    s.sample({planted, &second}, first);
    clean ? s.sample({"Main", s.picture}, second) : s.paint({"Main", s.picture});
  });
}

// Only mip 0 is read. The twin samples a view of both.
void mip(Stage& s, bool clean) {
  const Image& source = s.color("Source");
  const Image& pyramid = s.color("Pyramid", 2);
  s.run([&](uint32_t) {
    s.paint({"Source", &source});
    s.copy(source, pyramid, 0);
    s.gpu.marked(s.cmd, planted, [&] { s.copy(source, pyramid, 1); });
    clean ? s.sample({"Main", s.picture}, pyramid) : s.copy(pyramid, *s.picture);
  });
}

// The twin draws with the arguments that the dispatch wrote.
void dispatch(Stage& s, bool clean) {
  const Buffer arguments =
      make_buffer(s.gpu, "Arguments", 16, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT);
  const Set set = make_set(s.gpu, "Arguments set", {storage(arguments)});
  const Pipeline fill = make_compute_pipeline(s.gpu, "Fill", make_layout(s.gpu, {set.layout}),
                                              make_shader(s.gpu, "fill.comp", fill_comp));
  const Pipeline flat = s.pipeline();
  s.run([&](uint32_t) {
    s.gpu.marked(s.cmd, planted, [&] {
      fill.bind(s.cmd, set);
      vkCmdDispatch(s.cmd, 1, 1, 1);
    });
    s.barrier();
    s.pass({"Main", s.picture}, [&] {
      flat.bind(s.cmd);
      clean ? vkCmdDrawIndirect(s.cmd, arguments.handle, 0, 1, 0) : s.draw();
    });
  });
}

// What the next frame reads, in one image or in two by turns, and what the host reads. Neither form has a fault.
void history(Stage& s, bool by_turns) {
  const std::array images{&s.color("Even"), &s.color("Odd")};
  const Buffer readback =
      make_buffer(s.gpu, "Readback", VkDeviceSize{4} * side * side, VK_BUFFER_USAGE_TRANSFER_DST_BIT, Memory::mapped);
  const Image& probe = s.color("Probe");
  s.run([&](uint32_t frame) {
    s.sample({"Main", s.picture}, *images[by_turns ? frame % 2 : 0]);
    s.sample({"History", images[by_turns ? (frame + 1) % 2 : 0]}, *s.picture);
    s.paint({"Probe", &probe});
    const VkBufferImageCopy region{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                   .imageExtent = {side, side, 1}};
    vkCmdCopyImageToBuffer(s.cmd, probe.handle, general, readback.handle, 1, &region);
  });
}

void not_stored(Stage& s, bool clean) {
  const Image& shadow = s.color("Shadow");
  s.run([&](uint32_t) {
    s.paint({"Shadow", &shadow, clear, clean ? store : no_store});
    s.sample({planted, s.picture}, shadow);
  });
}

// The twin's barrier gives the true layout.
void from_undefined(Stage& s, bool clean) {
  const Image& shadow = s.color("Shadow");
  s.run([&](uint32_t) {
    s.paint({"Shadow", &shadow});
    s.barrier(shadow, clean ? general : VK_IMAGE_LAYOUT_UNDEFINED, general, VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT);
    s.sample({planted, s.picture}, shadow);
  });
}

// A pass of two draws with a depth attachment.
void draw_with_depth(Stage& s, PassDesc desc, VkCompareOp first, VkCompareOp second, bool writes = true) {
  const Pipeline one = s.pipeline({.name = "First", .depth_test = first, .depth_write = writes}, {}, true);
  const Pipeline two = s.pipeline({.name = "Second", .depth_test = second, .depth_write = writes}, {}, true);
  desc.marker = planted;
  desc.color = s.picture;
  desc.depth = &s.depth("Depth");
  s.run([&](uint32_t) {
    s.pass(desc, [&] {
      for (const Pipeline& pipeline : {one, two}) {
        pipeline.bind(s.cmd);
        s.draw();
      }
    });
  });
}

constexpr VkCompareOp less = VK_COMPARE_OP_LESS;
constexpr VkCompareOp greater = VK_COMPARE_OP_GREATER;

void depth_not_cleared(Stage& s, bool clean) {
  draw_with_depth(s, {.depth_load = clean ? clear : no_load}, less, less);
}

void depth_stored(Stage& s, bool clean) {
  draw_with_depth(s, {.depth_store = clean ? no_store : store}, less, less);
}

// The twin is reversed depth, done right.
void depth_reversed(Stage& s, bool clean) {
  draw_with_depth(s, {.far = clean ? 0.0F : 1.0F}, greater, greater);
}

void depth_both_ways(Stage& s, bool clean) {
  draw_with_depth(s, {}, less, clean ? VK_COMPARE_OP_LESS_OR_EQUAL : greater);
}

void depth_unused(Stage& s, bool clean) {
  draw_with_depth(s, {}, clean ? less : VK_COMPARE_OP_ALWAYS, VK_COMPARE_OP_ALWAYS, clean);
}

void depth_never_written(Stage& s, bool clean) {
  draw_with_depth(s, {}, less, less, clean);
}

// The twin clears half of what it loads.
void load_then_clear(Stage& s, bool clean) {
  const Pipeline flat = s.pipeline();
  s.run([&](uint32_t) {
    s.pass({planted, s.picture, load}, [&] {
      const VkClearAttachment color{.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT};
      const VkClearRect rect{{.extent = {clean ? side / 2 : side, side}}, 0, 1};
      vkCmdClearAttachments(s.cmd, 1, &color, 1, &rect);
      flat.bind(s.cmd);
      s.draw();
    });
  });
}

// The twin's pass covers only half of what was cleared.
void clear_then_load(Stage& s, bool clean) {
  s.run([&](uint32_t) {
    s.clear_image(*s.picture);
    s.paint({.marker = planted, .color = s.picture, .color_load = load, .width = clean ? side / 2 : side});
  });
}

// The twin blends with what it loads.
void load_then_cover(Stage& s, bool clean) {
  const Pipeline pipeline = s.pipeline({.additive = clean});
  s.run([&](uint32_t) {
    s.pass({planted, s.picture, load}, [&] {
      pipeline.bind(s.cmd);
      s.draw();
    });
  });
}

// In the twin, a pass between the two samples the first's result.
void split(Stage& s, bool clean) {
  const Image& glow = s.color("Glow");
  s.run([&](uint32_t) {
    if (!clean) s.paint({"Glow", &glow});
    s.paint({"Opaque", s.picture});
    if (clean) s.sample({"Glow", &glow}, *s.picture);
    s.sample({planted, s.picture, load}, glow);
  });
}

// Five binds of the pipeline and of the set, of which four are needless. The twin changes both each time.
void rebind(Stage& s, bool clean) {
  const std::array pipelines{s.pipeline({.name = "One"}, narrow_frag), s.pipeline({.name = "Two"}, narrow_frag)};
  const std::array images{&s.color("Even"), &s.color("Odd")};
  s.run([&](uint32_t) {
    s.pass({planted, s.picture}, [&] {
      for (uint32_t index = 0; index < 5; ++index) {
        const uint32_t which = clean ? index % 2 : 0;
        pipelines[which].bind(s.cmd, s.set_for(*images[which]));
        s.draw();
      }
    });
  });
}

void reset_state(Stage& s, bool clean) {
  const Pipeline flat = s.pipeline();
  s.run([&](uint32_t) {
    s.pass({planted, s.picture}, [&] {
      flat.bind(s.cmd);
      for (uint32_t index = 0; index < 5; ++index) {
        const VkRect2D scissor{.extent = {clean ? index + 1 : 1, side}};
        vkCmdSetScissor(s.cmd, 0, 1, &scissor);
        s.draw();
      }
    });
  });
}

// Forty draws take turns with two pipelines. The twin's blend, so their order is not free.
void churn(Stage& s, bool clean) {
  const std::array pipelines{s.pipeline({.name = "One", .additive = clean}),
                             s.pipeline({.name = "Two", .additive = clean})};
  s.run([&](uint32_t) {
    s.pass({planted, s.picture}, [&] {
      for (uint32_t index = 0; index < 40; ++index) {
        pipelines[index % 2].bind(s.cmd);
        s.draw();
      }
    });
  });
}

// Fifty draws of one triangle. In the twin each has another texture than the last.
void repeats(Stage& s, bool clean) {
  const Pipeline textured = s.pipeline({.name = "Textured"}, narrow_frag);
  const std::array images{&s.color("Even"), &s.color("Odd")};
  s.run([&](uint32_t) {
    s.pass({planted, s.picture}, [&] {
      textured.bind(s.cmd, s.set_for(*images[0]));
      for (uint32_t index = 0; index < 50; ++index) {
        const Set set = s.set_for(*images[index % 2]);
        if (clean && index > 0)
          vkCmdBindDescriptorSets(s.cmd, textured.bind_point, s.layout, 0, 1, &set.handle, 0, nullptr);
        s.draw();
      }
    });
  });
}

void compiles(Stage& s, bool clean) {
  Pipeline flat = s.pipeline();
  s.run([&](uint32_t) {
    if (!clean) flat = s.pipeline({.name = "Late"});
    s.pass({"Main", s.picture}, [&] {
      flat.bind(s.cmd);
      s.draw();
    });
  });
}

void upload(Stage& s, uint32_t copies, VkDeviceSize bytes) {
  const Buffer staging =
      make_buffer(s.gpu, "Staging", copies * bytes, VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Memory::mapped);
  const Buffer mesh =
      make_buffer(s.gpu, "Mesh", copies * bytes, VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT);
  s.run([&](uint32_t frame) {
    staging.as<uint32_t>().front() = frame;
    s.gpu.marked(s.cmd, planted, [&] {
      for (uint32_t index = 0; index < copies; ++index) {
        const VkBufferCopy region{index * bytes, index * bytes, bytes};
        vkCmdCopyBuffer(s.cmd, staging.handle, mesh.handle, 1, &region);
      }
    });
    s.paint({"Main", s.picture});
  });
}

void large_upload(Stage& s, bool clean) {
  upload(s, 1, clean ? 1 << 20 : 8 << 20);
}

void many_uploads(Stage& s, bool clean) {
  clean ? upload(s, 1, 6400) : upload(s, 100, 64);
}

void wide_barrier(Stage& s, bool clean) {
  const Image& shadow = s.color("Shadow");
  s.run([&](uint32_t) {
    s.paint({"Shadow", &shadow});
    s.gpu.marked(s.cmd, planted, [&] {
      s.barrier(shadow, general, general,
                clean ? VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT : VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    });
    s.sample({"Main", s.picture}, shadow);
  });
}

void shade(Stage& s, std::span<const uint32_t> fragment) {
  const Pipeline pipeline = s.pipeline({.name = "Effect"}, fragment);
  const Image& source = s.color("Source");
  s.run([&](uint32_t) {
    s.pass({planted, s.picture}, [&] {
      pipeline.bind(s.cmd, s.set_for(source));
      push(s.cmd, s.layout, std::array<float, 32>{});
      s.draw();
    });
  });
}

// 49 samples, or the twin's 9.
void blur(Stage& s, bool clean) {
  clean ? shade(s, narrow_frag) : shade(s, wide_frag);
}

void blur_optimised(Stage& s, bool clean) {
  clean ? shade(s, narrow_frag) : shade(s, wide_optimised_frag);
}

void inverse(Stage& s, bool clean) {
  clean ? shade(s, inverts_varying_frag) : shade(s, inverts_uniform_frag);
}

// The mildest first: a needless bind, a result that is overwritten, and a read of one that was not stored.
void several(Stage& s, bool /*clean*/) {
  const Pipeline flat = s.pipeline();
  const Image& shadow = s.color("Shadow");
  s.run([&](uint32_t) {
    s.pass({"Wasted", s.picture}, [&] {
      flat.bind(s.cmd);
      flat.bind(s.cmd);
      s.draw();
    });
    s.paint({"Shadow", &shadow, clear, no_store});
    s.sample({"Main", s.picture}, shadow);
  });
}

// For the graph: passes with no marker, and names that mean something to Graphviz.
void names(Stage& s, bool /*clean*/) {
  const Image& odd = s.color("a\"];evil[label=\"\\N &amp; <b>\n\xff\\");
  s.run([&](uint32_t) {
    s.paint({"", &odd});
    s.sample({"", s.picture}, odd);
  });
}

// Twenty passes, "Shadow 0" to "Shadow 19", whose results the next one clears.
void wasted_often(Stage& s, bool /*clean*/) {
  s.run([&](uint32_t) {
    for (uint32_t index = 0; index < 20; ++index) s.paint({"Shadow " + std::to_string(index), s.picture});
    s.paint({"Main", s.picture});
  });
}

}  // namespace
}  // namespace waste

int main(int argc, char** argv) {
  using namespace waste;
  const std::map<std::string, void (*)(Stage&, bool)> all = {{"unread", unread},
                                                             {"overwritten", overwritten},
                                                             {"cleared_over", cleared_over},
                                                             {"chain", chain},
                                                             {"mip", mip},
                                                             {"dispatch", dispatch},
                                                             {"history", history},
                                                             {"not_stored", not_stored},
                                                             {"from_undefined", from_undefined},
                                                             {"depth_not_cleared", depth_not_cleared},
                                                             {"depth_stored", depth_stored},
                                                             {"depth_reversed", depth_reversed},
                                                             {"depth_both_ways", depth_both_ways},
                                                             {"depth_unused", depth_unused},
                                                             {"depth_never_written", depth_never_written},
                                                             {"load_then_clear", load_then_clear},
                                                             {"clear_then_load", clear_then_load},
                                                             {"load_then_cover", load_then_cover},
                                                             {"split", split},
                                                             {"rebind", rebind},
                                                             {"reset_state", reset_state},
                                                             {"churn", churn},
                                                             {"repeats", repeats},
                                                             {"compiles", compiles},
                                                             {"large_upload", large_upload},
                                                             {"many_uploads", many_uploads},
                                                             {"wide_barrier", wide_barrier},
                                                             {"blur", blur},
                                                             {"blur_optimised", blur_optimised},
                                                             {"inverse", inverse},
                                                             {"names", names},
                                                             {"several", several},
                                                             {"wasted_often", wasted_often}};
  std::string usage = "usage: waste NAME planted|clean classic|modern\nnames:";
  for (const auto& [name, scene] : all) usage += " " + name;
  if (argc != 4 || !all.contains(argv[1])) die(usage);
  Stage stage(std::string(argv[3]) == "modern");
  all.at(argv[1])(stage, std::string(argv[2]) == "clean");
}
