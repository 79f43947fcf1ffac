#version 450

layout(binding = 0) uniform sampler2D haze;
layout(binding = 1) uniform sampler2D blurred;
layout(binding = 2) uniform sampler2D tint;
layout(location = 0) out vec4 shown;

void main() {
  vec2 place = gl_FragCoord.xy / 64.0;
  vec3 light = 0.04 * texture(haze, place).rgb + texture(blurred, place).rgb;
  shown = vec4(light * texture(tint, place).rgb, 1.0);
}
