#version 460

layout(triangles) in;

layout(location = 0) patch in vec4 patch_color;
layout(location = 0) flat out vec4 color;
layout(location = 1) flat out uint slot;

void main() {
  gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
  color = patch_color;
  slot = 0;
}
