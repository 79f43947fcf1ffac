#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_rotate : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
#include "results.glsl"
layout(local_size_x = 16) in;
layout(constant_id = 0) const bool diverge = false;

uint company() { return subgroupAdd(1u); }

void main() {
  uint id = gl_LocalInvocationIndex;
  if (!diverge) {
    put(vec3(subgroupAdd(id), subgroupExclusiveAdd(id), subgroupInclusiveMax(float(id))));
    put(vec3(subgroupClusteredAdd(id, 4), subgroupShuffleXor(id, 1), subgroupShuffleUp(id, 2)));
    put(vec3(subgroupQuadSwapDiagonal(id), subgroupRotate(id, 4), subgroupBroadcast(id, 2)));
    uvec4 odd = subgroupBallot(id % 2 == 1);
    put(vec3(odd.x, subgroupBallotExclusiveBitCount(odd), gl_SubgroupLtMask.x));
    put(vec3(subgroupElect(), subgroupAll(id > 7), subgroupAllEqual(id / 8)));
    return;
  }
  if (id % 4 == 0) put(company()); else put(company());
  put(company());
  for (uint turn = 0; turn < 4; ++turn) {
    if (turn == id % 4 && id >= 4) continue;
    if (turn > id) break;
    put(company());
  }
  put(company());
}
