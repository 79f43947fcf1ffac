#version 450
// Only lanes that take the same branch are summed, and they are together again after it.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require

layout(local_size_x = 16) in;
layout(binding = 0) buffer Votes { uvec4 votes[16]; };

void main() {
  uint own = gl_LocalInvocationID.x;
  uint alike = 0;
  if (own % 2 == 1) {
    alike = subgroupAdd(1);
  } else {
    alike = subgroupAdd(100);
  }
  votes[own] = uvec4(gl_SubgroupSize, alike, subgroupAdd(1), subgroupShuffleXor(own, 1));
}
