#version 450
#extension GL_EXT_debug_printf : require

layout(push_constant) uniform Rect {
  uvec4 area;
  vec4 color;
} rect;
layout(location = 0) flat out vec4 color;

const uvec2 corners[6] = {{0, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 1}};

void main() {
  uvec2 pixel = rect.area.xy + corners[gl_VertexIndex] * rect.area.zw;
  debugPrintfEXT("corner %v2u", pixel);
  gl_Position = vec4(vec2(pixel) / 32.0 - 1.0, 0.0, 1.0);
  color = rect.color;
}
