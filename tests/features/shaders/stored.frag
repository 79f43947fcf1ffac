#version 460

layout(binding = 0) readonly buffer Stored { uvec4 bytes; };

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = vec4(vec3(bytes.rgb) / 255.0, 1.0);
}
