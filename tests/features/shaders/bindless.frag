#version 460
#extension GL_EXT_nonuniform_qualifier : require
// The colour of the texture in the slot, or from 1000 on, of a buffer.

layout(binding = 0) readonly buffer Color { uvec4 bytes; } buffers[8];
layout(binding = 1) uniform sampler2D textures[];

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  if (slot >= 1000)
    result = vec4(buffers[slot - 1000].bytes) / 255.0;
  else
    result = textureLod(textures[nonuniformEXT(slot)], vec2(0.5), 0.0);
}
