#version 450
layout(set = 0, binding = 0) uniform Material { vec4 tint; uint spare; } material;
layout(set = 0, binding = 1) uniform sampler2D paint;
layout(set = 0, binding = 2) readonly buffer Levels { float levels[]; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main() {
  result = texture(paint, uv) * material.tint * levels[3];
}
