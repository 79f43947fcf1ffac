#version 450

layout(binding = 0) uniform sampler2D albedo;
layout(location = 0) in vec4 color;
layout(location = 0) out vec4 shown;

void main() {
  if (color.a < 0.1) discard;  // the discard
  vec3 surface = texture(albedo, vec2(0.5)).rgb;  // the sample
  shown = vec4(surface * color.rgb, color.a);  // the output
}
