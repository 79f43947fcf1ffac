#version 450
// Doubles the source with a tent filter. Blending adds the result to the larger level.

layout(set = 0, binding = 0) uniform sampler2D source;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main() {
  vec2 reach = 0.6 / vec2(textureSize(source, 0));
  vec3 sum = textureLod(source, uv + reach * vec2(-1.0, -1.0), 0.0).rgb;
  sum += textureLod(source, uv + reach * vec2(1.0, -1.0), 0.0).rgb;
  sum += textureLod(source, uv + reach * vec2(-1.0, 1.0), 0.0).rgb;
  sum += textureLod(source, uv + reach * vec2(1.0, 1.0), 0.0).rgb;
  result = vec4(sum / 4.0, 1.0);
}
