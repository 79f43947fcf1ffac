#version 450
// The mean of 3 by 3 texels.

layout(binding = 0) uniform sampler2D lit;
layout(location = 0) out vec4 blurred;

void main() {
  vec3 sum = vec3(0.0);
  for (int y = -1; y <= 1; ++y) {
    for (int x = -1; x <= 1; ++x) {
      sum += texture(lit, (gl_FragCoord.xy + vec2(x, y)) / 64.0).rgb;  // the sum
    }
  }
  blurred = vec4(sum / 9.0, 1.0);
}
