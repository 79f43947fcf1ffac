#version 450

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 tint;
layout(location = 0) flat out vec4 color;

void main() {
  gl_Position = vec4(position / 32.0, 1.0);
  color = vec4(tint, 1.0);
}
