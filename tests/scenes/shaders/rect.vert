#version 450
// A rectangle given in the pixels of a 64 by 64 target.

layout(push_constant) uniform Rect {
  uvec4 area;  // x, y, width, height
  vec4 color;
  float depth;
  uint slot;
} rect;

layout(location = 0) flat out vec4 color;
layout(location = 1) flat out uint slot;

const uvec2 corners[6] = {{0, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 1}};

void main() {
  vec2 pixel = vec2(rect.area.xy + corners[gl_VertexIndex] * rect.area.zw);
  gl_Position = vec4(pixel / 32.0 - 1.0, rect.depth, 1.0);
  color = rect.color;
  slot = rect.slot;
}
