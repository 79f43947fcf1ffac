#version 450
#extension GL_GOOGLE_include_directive : require
#include "scene.glsl"

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main() {
  vec2 clip = 2.0 * uv - 1.0;
  result = vec4(sky(normalize(scene.forward + clip.x * scene.right + clip.y * scene.down)), 1.0);
}
