#version 460
// Draw n of a multi-draw fills the nth column from the rectangle's left edge, and adds 10(n+1) to its red.

layout(push_constant) uniform Rect { uvec4 area; vec4 color; } rect;

layout(location = 0) flat out vec4 color;
layout(location = 1) flat out uint slot;

const vec2 corners[6] = {{0, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 1}};

void main() {
  vec2 corner = corners[gl_VertexIndex];
  gl_Position = vec4((rect.area.x / 8 + gl_DrawID + corner.x) / 4.0 - 1.0, 2.0 * corner.y - 1.0, 0.0, 1.0);
  color = rect.color + vec4(10.0 * (gl_DrawID + 1) / 255.0, 0, 0, 0);
  slot = 0;
}
