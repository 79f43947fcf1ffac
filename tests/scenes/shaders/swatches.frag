#version 450
// Turns one texel of each texture into a column of 8-bit colour.

layout(set = 0, binding = 0) uniform sampler2D mips;
layout(set = 0, binding = 1) uniform sampler2DArray layers;
layout(set = 0, binding = 2) uniform samplerCube cube;
layout(set = 0, binding = 3) uniform sampler3D volume;
layout(set = 0, binding = 4) uniform sampler2D halves;
layout(set = 0, binding = 5) uniform usampler2D integers;
layout(set = 0, binding = 6) uniform sampler2D special;
layout(set = 0, binding = 7) uniform sampler2D srgb;
layout(set = 0, binding = 8) uniform sampler2D blocks;
layout(set = 0, binding = 9) uniform sampler2D linear;

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

vec3 swatch(int column) {
  switch (column) {
    case 0: return texelFetch(mips, ivec2(1, 0), 2).rgb;
    case 1: return texelFetch(layers, ivec3(1, 1, 2), 1).rgb;
    case 2: return textureLod(cube, vec3(0.25, -0.25, 1.0), 0.0).rgb;  // texel 2,2 of face 4
    case 3: return texelFetch(volume, ivec3(1, 2, 3), 0).rgb;
    case 4: return texelFetch(halves, ivec2(2, 0), 0).rgb * vec3(100.0, -10.0, 0.125) / 255.0;
    case 5: {
      uint word = texelFetch(integers, ivec2(1, 2), 0).r;
      return vec3(word >> 24, word & 0xffu, 0.0) / 255.0;
    }
    case 6: {
      // By their bits, since a compiler may assume that isnan() and isinf() are false.
      uvec3 bits = floatBitsToUint(texelFetch(special, ivec2(1, 1), 0).rgb);
      return vec3((bits.r & 0x7fffffffu) > 0x7f800000u, bits.g == 0x7f800000u, bits.b == 0xff800000u);
    }
    case 7: return texelFetch(srgb, ivec2(0, 0), 0).rgb;
    case 8: return texelFetch(blocks, ivec2(6, 2), 0).rgb;
    case 9: return texelFetch(linear, ivec2(4, 3), 0).rgb;
    case 10: return texelFetch(linear, ivec2(1, 2), 0).rgb;
  }
  return vec3(0.0);
}

void main() {
  result = vec4(swatch(int(gl_FragCoord.x) / 4), 1.0);
}
