#version 450
// Scales the rectangle's colour to length 1, which makes a NaN of black.

layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 normal;

vec3 unit(vec3 direction) {
  float size = length(direction);
  return direction / size;  // the division
}

void main() {
  vec3 bent = color.xyz * 2.0;  // the doubling
  vec3 scaled = unit(bent);  // the call
  normal = vec4(scaled, 1.0);  // the output
}
