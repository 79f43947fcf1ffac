#version 450
// Takes (2 RADIUS + 1) squared samples, through a call.

layout(set = 0, binding = 0) uniform sampler2D source;
layout(location = 0) out vec4 result;

vec4 tap(vec2 offset) {
  return texture(source, (gl_FragCoord.xy + offset) / 64.0);
}

void main() {
  vec4 sum = vec4(0.0);
  for (int y = -RADIUS; y <= RADIUS; ++y) {
    for (float x = -RADIUS; x < RADIUS + 0.5; x += 1.0) sum += tap(vec2(x, y));
  }
  result = sum / float((2 * RADIUS + 1) * (2 * RADIUS + 1));
}
