#version 450

layout(local_size_x = 16) in;
layout(set = 0, binding = 0) buffer Sums { uint sums[]; };
layout(set = 0, binding = 1, r32ui) readonly uniform uimage2D relay;

void main() {
  uint i = gl_GlobalInvocationID.x;
  sums[i] += imageLoad(relay, ivec2(i, 0)).r;
}
