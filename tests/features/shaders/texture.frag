#version 460

layout(binding = 0) uniform sampler2D image;

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = vec4(textureLod(image, vec2(0.625), 0.0).rgb, 1.0);
}
