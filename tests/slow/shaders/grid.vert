#version 450
// A square grid of quads from the top left corner. Each instance lies one step deeper.
layout(push_constant) uniform Work {
  uint cells;
  float extent;
  float depth;
  float depth_step;
  uint vertex_rounds;
  uint fragment_rounds;
} work;
layout(location = 0) out vec2 place;

void main() {
  const uvec2 corners[6] = {{0, 0}, {1, 0}, {0, 1}, {1, 0}, {1, 1}, {0, 1}};
  uint cell = gl_VertexIndex / 6;
  place = vec2(uvec2(cell % work.cells, cell / work.cells) + corners[gl_VertexIndex % 6]) / work.cells;
  float sway = place.x;
  for (uint round = 0; round < work.vertex_rounds; ++round) {
    sway = sin(cos(sway * 3.0)) * atan(sway, 2.0);  // heavy
  }
  float depth = work.depth + work.depth_step * gl_InstanceIndex + sway * 1e-6;
  gl_Position = vec4(place * work.extent * 2.0 - 1.0, depth, 1);
}
