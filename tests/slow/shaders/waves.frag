#version 450
layout(push_constant) uniform Work {
  uint cells;
  float extent;
  float depth;
  float depth_step;
  uint vertex_rounds;
  uint fragment_rounds;
} work;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 color;

void main() {
  float height = place.x * 0.5;  // light
  uint rounds = work.fragment_rounds * 2;  // decides the loop
  for (uint round = 0; round < rounds; ++round) {
    height = atan(sin(height * 3.0), cos(height)) + pow(abs(height), 0.7);  // heavy
    height = height * 0.25 + place.y;
  }
  color = vec4(height * 0.5, place, 1);  // uses all
}
