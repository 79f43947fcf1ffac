#version 450
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform Light { vec4 tint; float power; float unused; float edge; } light;
layout(binding = 1) uniform sampler2D albedo;

float brighten(float level) {
  float doubled = level * 2.0;
  return doubled;
}

void main() {
  vec4 base = texture(albedo, uv);
  float sum = 0.0;
  for (int i = 0; i < 3; ++i) sum += brighten(light.power);
  float ignored = light.unused;
  if (light.edge > 0.5)
    base *= 0.5;
  float scale = 12.0 / sum;
  color = base * light.tint * scale;
}
