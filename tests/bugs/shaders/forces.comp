#version 450
// Particle 37 lies on the attractor. Every `parent` has the bits of a NaN, but is an integer.

layout(local_size_x = 16) in;
struct Particle {
  int parent;
  float force;
};
layout(binding = 0) buffer Particles { Particle particles[]; };
layout(push_constant) uniform Attractor { float place; } attractor;

void main() {
  uint index = gl_GlobalInvocationID.x;
  float away = float(index) - attractor.place;
  particles[index].parent = -1;
  particles[index].force = 1.0 / (away * away);  // the division
}
