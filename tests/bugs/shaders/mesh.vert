#version 450

layout(push_constant) uniform Placing {
  vec2 shift;  // in the pixels of a 64 by 64 target
  float depth;
  float alpha;
} placing;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 direction;
layout(location = 0) out vec4 color;

void main() {
  vec2 pixel = position.xy + placing.shift;  // the shift
  color = vec4(direction / length(direction), placing.alpha);  // the division
  gl_Position = vec4(pixel / 32.0 - 1.0, placing.depth, 1.0);  // the position
}
