#version 450
// In place of blur_down.frag under `--bug slow`: a Gaussian that was not split into rows and columns.

layout(set = 0, binding = 0) uniform sampler2D source;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

const int radius = 10;

void main() {
  vec2 texel = 1.0 / vec2(textureSize(source, 0));
  vec4 sum = vec4(0.0);
  for (int y = -radius; y <= radius; ++y) {
    for (int x = -radius; x <= radius; ++x) {
      float weight = exp2(-0.1 * float(x * x + y * y));
      vec3 tap = textureLod(source, uv + texel * vec2(x, y), 0.0).rgb;
      sum += weight * vec4(tap, 1.0);
    }
  }
  result = sum / sum.a;
}
