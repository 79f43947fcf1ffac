#version 450
#extension GL_GOOGLE_include_directive : require
#include "scene.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) centroid out vec3 world_position;
layout(location = 1) centroid out vec3 world_normal;

void main() {
  world_position = (instance.model * vec4(position, 1.0)).xyz;
  world_normal = mat3(instance.model) * normal;
  gl_Position = scene.camera * vec4(world_position, 1.0);
}
