#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "results.glsl"
layout(push_constant) uniform Given { float one; int seven; };

void main() {
  put(vec3(-seven / 2, -seven % 3, -seven >> 1));
  put(vec3(findMSB(seven), bitfieldExtract(seven, 1, 2), bitCount(-seven)));
  put(vec3(mod(-one, 3.0), fract(-0.25 * one), smoothstep(0.0, 4.0, one)));
  put(cross(vec3(one, 0, 0), vec3(0, 2, 0)));
  put(reflect(vec2(one, -1), vec2(0, 1)));
  mat2 skew = mat2(one, 2, 3, 4);
  put(skew * vec2(1, 10));
  put(vec2(1, 10) * skew);
  put(inverse(skew)[1]);
  put((skew * transpose(skew))[0]);
  float whole;
  put(vec2(modf(2.5 * one, whole), whole));
  put(unpackHalf2x16(packHalf2x16(vec2(one, 2049))));
  put(float(packUnorm4x8(vec4(one, 0, 0, 0))));
  put(vec3(uint8_t(seven) * uint8_t(40), int16_t(seven) * int16_t(5000), float16_t(2048) + float16_t(one)));
  put(vec2(uint64_t(seven) << 40 >> 38, (double(one) + 1e-12lf - 1.0lf) > 0.0lf));
}
