#version 450
// A column for each particle.

struct Particle {
  int parent;
  float force;
};
layout(binding = 0) readonly buffer Particles { Particle particles[]; };
layout(location = 0) out vec4 shown;

void main() {
  shown = vec4(particles[int(gl_FragCoord.x)].force, 0.0, 0.0, 1.0);
}
