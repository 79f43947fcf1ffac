// What the scenes share. Colours are written as bytes, and `f` in a scene's opening comment is the frame number.
#pragma once

#include <array>

#include "kit/passes.h"
#include "kit/pipelines.h"
#include "kit/window.h"

namespace scenes {

using namespace kit;

struct Options {
  uint32_t frames = 8;
  uint32_t draws = 1000;
  uint32_t passes = 10;
  uint32_t megabytes = 8;
  uint32_t strays = 0;
};

void compute(const Options& options);
void debug_marker(const Options& options);
void dynamic(const Options& options);
void history(const Options& options);
void many(const Options& options);
void msaa(const Options& options);
void reuse(const Options& options);
void steps(const Options& options);
void subpasses(const Options& options);
void textures(const Options& options);
void timeline(const Options& options);

// These are about the ways to capture.
void boundaries(const Options& options);
void dying(const Options& options);
void labels(const Options& options);
void marks(const Options& options);
void outer_marks(const Options& options);
void renderdoc_marks(const Options& options);
void renderdoc_trigger(const Options& options);
void shown_boundaries(const Options& options);
void stacks(const Options& options);

constexpr uint32_t side = 64;
constexpr VkExtent2D size{side, side};

// Channels above 255 saturate, as they do in an 8-bit target.
struct Rgba {
  uint32_t r = 0, g = 0, b = 0, a = 255;
};
using Vec4 = std::array<float, 4>;
Vec4 floats(Rgba color);
VkClearValue clear_to(Rgba color);

struct Area {
  uint32_t x = 0, y = 0, width = side, height = side;
};

// The push constants of rect.vert.
struct Rect {
  Area area;
  Vec4 color{};
  float depth = 0;
  uint32_t slot = 0;  // of the palette, for palette.frag
};
constexpr uint32_t rect_vertices = 6;
void draw(VkCommandBuffer cmd, const Pipeline& pipeline, const Rect& rect);

// Where the description leaves them out, supplies rect.vert, flat.frag and a layout without sets.
Pipeline rect_pipeline(Gpu& gpu, PipelineDesc desc);

// An RGBA8 colour target that transfers may read and write.
Image make_target(Gpu& gpu, const std::string& name, VkImageUsageFlags further_usage = 0);
void clear(VkCommandBuffer cmd, const Image& image, Rgba color, VkImageLayout after);

constexpr VkImageLayout showable = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
constexpr VkImageLayout presentable = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR;

// A wrong result ends the program with status 1.
struct Pixel {
  uint32_t x = 0, y = 0;
  Rgba color;
};
void expect(const std::string& what, uint32_t actual, uint32_t expected, uint32_t tolerance = 0);
void expect_pixels(Gpu& gpu, const Image& image, VkImageLayout layout, const std::vector<Pixel>& pixels,
                   uint32_t tolerance = 0);

}  // namespace scenes
