#version 460

layout(binding = 1, r32ui) uniform uimageBuffer counts;

void main() {
  imageAtomicAdd(counts, 1, 1);
}
