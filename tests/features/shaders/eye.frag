#version 460
#extension GL_EXT_multiview : require

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = color + vec4(0, 0, 50 * gl_ViewIndex, 0) / 255.0;
}
