#version 450

layout(set = 0, binding = 0) uniform sampler2D picture;
layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 result;

void main() {
  result = color * texelFetch(picture, ivec2(gl_FragCoord.xy), 0);
}
