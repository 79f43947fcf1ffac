#version 460
#extension GL_EXT_samplerless_texture_functions : require
// Element slot % 10 of one binding: an image, or from 10 on, a buffer.

layout(binding = 0) uniform texture2D images[4];
layout(binding = 0) readonly buffer Stored { uvec4 bytes; } buffers[4];

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  if (slot >= 10)
    result = vec4(buffers[slot - 10].bytes) / 255.0;
  else
    result = texelFetch(images[slot], ivec2(0), 0);
}
