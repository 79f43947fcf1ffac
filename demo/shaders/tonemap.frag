#version 450

layout(set = 0, binding = 0) uniform sampler2D hdr;
layout(set = 0, binding = 1) uniform sampler2D bloom;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

const float exposure = 0.75;
const float bloom_strength = 0.08;

// Narkowicz's fit of the ACES curve.
vec3 filmic(vec3 x) {
  return clamp(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14), 0.0, 1.0);
}

void main() {
  vec3 light = texelFetch(hdr, ivec2(gl_FragCoord.xy), 0).rgb + bloom_strength * textureLod(bloom, uv, 0.0).rgb;
  float vignette = 1.0 - 1.1 * dot(uv - 0.5, uv - 0.5);
  vec3 color = pow(filmic(exposure * vignette * light), vec3(1.0 / 2.2));
  // Half a step of ordered noise hides the bands that 8 bits would leave in the sky.
  float dither = fract(dot(gl_FragCoord.xy, vec2(0.7548777, 0.5698403))) - 0.5;
  result = vec4(color + dither / 255.0, 1.0);
}
