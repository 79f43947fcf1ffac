#version 460
// Each triangle, and a copy 8 pixels to the right with 100 more green.

layout(triangles, invocations = 2) in;
layout(triangle_strip, max_vertices = 3) out;

layout(location = 0) flat in vec4 colors[];
layout(location = 1) flat in uint slots[];
layout(location = 0) flat out vec4 color;
layout(location = 1) flat out uint slot;

void main() {
  for (int i = 0; i < 3; ++i) {
    gl_Position = gl_in[i].gl_Position + vec4(0.25 * gl_InvocationID, 0, 0, 0);
    color = colors[i] + vec4(0, 100 * gl_InvocationID, 0, 0) / 255.0;
    slot = slots[i];
    EmitVertex();
  }
}
