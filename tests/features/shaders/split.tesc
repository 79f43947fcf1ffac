#version 460

layout(vertices = 3) out;

layout(location = 0) flat in vec4 colors[];
layout(location = 1) flat in uint slots[];
layout(location = 0) patch out vec4 patch_color;

void main() {
  gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
  if (gl_InvocationID != 0) return;
  patch_color = colors[0] + vec4(0, 0, slots[0], 0) / 255.0;
  gl_TessLevelInner[0] = 4.0;
  gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = 4.0;
}
