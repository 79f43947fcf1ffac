#version 460
// Texel 1 of the first view, with green from texel 1 of the second.

layout(binding = 0) uniform samplerBuffer colors;
layout(binding = 1, r32ui) readonly uniform uimageBuffer counts;

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = texelFetch(colors, 1);
  result.g = imageLoad(counts, 1).r / 255.0;
}
