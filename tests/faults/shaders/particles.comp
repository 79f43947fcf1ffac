#version 450
#extension GL_EXT_debug_printf : require

layout(local_size_x = 4) in;
struct Particle {
  vec3 position;
  int age;
  uvec2 tag;
};
layout(set = 0, binding = 0) buffer Particles {
  float time;
  Particle all[];
} particles;
layout(push_constant) uniform Step { int step; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  particles.all[i].position = vec3(i, 0.5, step);
  particles.all[i].age -= step;
  particles.all[i].tag = uvec2(i, 7);
  if (i == 0) particles.time += 0.25;
  if (i % 50 != 3) return;
  for (int n = 0; n < step; ++n) debugPrintfEXT("particle %u, round %d, age %d", i, n, particles.all[i].age);
}
