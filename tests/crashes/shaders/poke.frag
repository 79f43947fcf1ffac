#version 460
#extension GL_GOOGLE_include_directive : require
#include "poke.glsl"
layout(location = 0) out vec4 color;

void main() {
  poke();
  color = vec4(10.0 / 255, 0, 0, 1);
}
