#version 450
// Instance n fills column n with the colour that it is fed.

layout(location = 0) in vec3 fed;
layout(location = 0) flat out vec4 color;
layout(location = 1) flat out uint slot;

const vec2 corners[6] = {{0, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 1}};

void main() {
  vec2 corner = corners[gl_VertexIndex];
  gl_Position = vec4((gl_InstanceIndex + corner.x) / 4.0 - 1.0, 2.0 * corner.y - 1.0, 0.0, 1.0);
  color = vec4(fed, 1.0);
  slot = 0;
}
