#version 450
// Counts the fragments that pass the depth test.

layout(early_fragment_tests) in;
layout(set = 0, binding = 0) buffer Counter { uint fragments; };

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  atomicAdd(fragments, 1);
  result = color;
}
