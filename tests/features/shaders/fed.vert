#version 460
// Attributes give the colour, and the position in units of the area's size.

layout(push_constant) uniform Rect {
  uvec4 area;
  vec4 color;
} rect;

layout(location = 0) in vec2 corner;
layout(location = 1) in vec4 fed_color;
layout(location = 0) flat out vec4 color;
layout(location = 1) flat out uint slot;

void main() {
  gl_Position = vec4((rect.area.xy + corner * rect.area.zw) / 32.0 - 1.0, 0.0, 1.0);
  color = fed_color;
  slot = 0;
}
