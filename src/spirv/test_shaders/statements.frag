#version 460
// Calculations on every shape and kind of number, each of which needs its own stand-in.
layout(binding = 0) uniform sampler2D colors;
layout(binding = 1) uniform sampler2DShadow shadows;
layout(binding = 2) uniform usampler3D labels;
layout(binding = 3) uniform Scene {
  mat4 view;
  mat3x2 flatten;
  dvec2 origin;
  int lights;
  vec4 tints[8];
};
layout(location = 0) in vec3 position;
layout(location = 1) flat in uvec2 ids;
layout(location = 0) out vec4 color;

float falloff(float distance_squared, out float whole) {
  return modf(inversesqrt(distance_squared), whole);
}

void main() {
  vec4 seen = view * vec4(position, 1);
  vec2 uv = flatten * cross(seen.xyz, position);
  mat4 back = inverse(view) * transpose(view);
  double far = length(origin - dvec2(uv));
  uint label = texelFetch(labels, ivec3(position), 0).x * ids.x / (ids.y + 1u);
  float lit = texture(shadows, vec3(uv, seen.z));
  int exponent;
  float mantissa = frexp(lit, exponent);
  color = textureGrad(colors, uv, dFdx(uv), dFdy(uv)) + textureGather(colors, uv, 1);
  color += unpackUnorm4x8(packHalf2x16(uv) ^ label);
  for (int i = 0; i < lights * 2; ++i) {
    float whole;
    color += tints[i % 8] * falloff(dot(uv, uv) + i, whole) * whole;
  }
  if (any(isnan(color)) || determinant(back) > 4) discard;
  color = mix(color, back[0], bvec4(far > 1, exponent > 2, true, false));
  color.a = ldexp(mantissa, findMSB(label)) + float(textureSize(colors, 0).x);
}
