#version 460
// A rectangle that feeds back its pixel positions, and its colour with red and blue swapped.

layout(push_constant) uniform Rect {
  uvec4 area;
  vec4 color;
} rect;

layout(location = 0) flat out vec4 color;
layout(location = 1) flat out uint slot;
layout(location = 2, xfb_buffer = 0, xfb_stride = 24, xfb_offset = 0) out vec2 pixel;
layout(location = 3, xfb_buffer = 0, xfb_offset = 8) out vec4 swapped;

const uvec2 corners[6] = {{0, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 1}};

void main() {
  pixel = vec2(rect.area.xy + corners[gl_VertexIndex] * rect.area.zw);
  gl_Position = vec4(pixel / 32.0 - 1.0, 0.0, 1.0);
  color = rect.color;
  swapped = rect.color.bgra;
  slot = 0;
}
