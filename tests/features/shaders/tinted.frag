#version 460
// The colour, with green from a buffer and blue from a specialisation constant.

layout(set = 1, binding = 0) readonly buffer Stored { uvec4 bytes; };
layout(constant_id = 0) const uint blue = 0;

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = color + vec4(0, bytes.g, blue, 0) / 255.0;
}
