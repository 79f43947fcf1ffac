#version 450
#extension GL_GOOGLE_include_directive : require
#include "scene.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;

void main() {
  // Shrinking each caster a little keeps it from shadowing its own lit side.
  vec4 world = instance.model * vec4(position, 1.0);
  world.xyz -= 0.01 * normalize(mat3(instance.model) * normal);
  gl_Position = scene.sun_camera * world;
}
