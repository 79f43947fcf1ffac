#version 460
// Each draw of a multi-draw moves one area to the right and gains 10 green. Each six vertices skipped give 1 blue.

layout(push_constant) uniform Rect {
  uvec4 area;
  vec4 color;
} rect;

layout(location = 0) flat out vec4 color;
layout(location = 1) flat out uint slot;

const uvec2 corners[6] = {{0, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 1}};

void main() {
  vec2 pixel = vec2(rect.area.xy + (corners[gl_VertexIndex % 6] + uvec2(gl_DrawID, 0)) * rect.area.zw);
  gl_Position = vec4(pixel / 32.0 - 1.0, 0.0, 1.0);
  color = rect.color + vec4(0, 10 * gl_DrawID, gl_VertexIndex / 6, 0) / 255.0;
  slot = 0;
}
