#version 450
#extension GL_EXT_debug_printf : require

layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 result;

void main() {
  debugPrintfEXT("colour %.2v3f\n", color.rgb);
  result = color;
}
