#version 450
#extension GL_EXT_nonuniform_qualifier : require

layout(set = 0, binding = 0) uniform Camera { mat4 view; } camera;
layout(set = 1, binding = 0) readonly buffer Material { vec4 color; } materials[];

layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = camera.view * materials[slot].color;
}
