#version 450

layout(set = 0, binding = 0) uniform Block { vec4 first; vec4 second; } block;
layout(set = 0, binding = 1) readonly buffer Slot { vec4 color; } slots[3];

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = block.first + block.second + slots[1].color;
}
