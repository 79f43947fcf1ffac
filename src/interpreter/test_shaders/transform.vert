#version 450
layout(location = 0) in vec3 position;
layout(location = 1) in mat2 turn;
layout(location = 3, component = 2) in int extra;
layout(location = 0) out Varyings { vec2 turned; flat int sum[2]; } varyings;

void main() {
  gl_Position = vec4(position, 1.0);
  varyings.turned = turn * position.xy;
  varyings.sum[1] = gl_VertexIndex + extra;
}
