#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_atomic_float : require
#include "results.glsl"
layout(local_size_x = 8, local_size_y = 8) in;
layout(constant_id = 0) const bool waits = true;
layout(push_constant) uniform Given { float pole; };
shared uint sums[64];
shared uint count;
shared float mass;

void main() {
  uint id = gl_LocalInvocationIndex;
  sums[id] = id;
  if (id == 0) {
    count = 0;
    mass = 0.0;
  }
  barrier();
  uint ticket = atomicAdd(count, 1);
  atomicAdd(mass, 0.5);
  for (uint reach = 32; reach > 0; reach /= 2) {
    if (id < reach) sums[id] += sums[id + reach];
    if (waits) barrier();
  }
  put(vec3(sums[0], count, mass));
  put(ticket);
  put(1.0 / (id - pole));
}
