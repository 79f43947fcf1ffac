#version 450

layout(set = 0, binding = 0) readonly buffer Source { uint source[]; };
layout(set = 0, binding = 1) writeonly buffer Result { uint result[]; };
layout(push_constant) uniform Copy { uint from; uint to; };

void main() {
  uint word = source[from];
  result[to] = word;
}
