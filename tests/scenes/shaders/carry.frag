#version 450

layout(set = 0, binding = 0) uniform sampler2D previous;

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = texelFetch(previous, ivec2(gl_FragCoord.xy), 0) + color;
}
