#version 450
// Rectangles on top of each other, as stack.h describes them.
#ifdef LAYERED
#extension GL_ARB_shader_viewport_layer_array : require
#endif

layout(push_constant) uniform Stack {
  uvec4 area;
  vec4 color;
  vec4 depths;
  float red_step;
  float slope;
  uint reversed;
  uint discarded;
} stack;

layout(location = 0) flat out vec4 color;
layout(location = 1) flat out uint discarded;

const uvec2 corners[6] = {{0, 0}, {0, 1}, {1, 0}, {1, 0}, {0, 1}, {1, 1}};

void main() {
  uint sheet = gl_VertexIndex / 6;
  uint bit = 1 << min(sheet, 31);
  uvec2 corner = corners[gl_VertexIndex % 6];
  if ((stack.reversed & bit) != 0) corner = corner.yx;
  vec2 pixel = vec2(stack.area.xy + corner * stack.area.zw);
  gl_Position = vec4(pixel / 32.0 - 1.0, stack.depths[sheet % 4] + stack.slope * corner.x, 1.0);
  color = stack.color + vec4(stack.red_step * sheet, 0, 0, 0);
  discarded = stack.discarded & bit;
#ifdef LAYERED
  gl_Layer = gl_InstanceIndex;
  color.g = 0.2 * gl_InstanceIndex;
#endif
}
