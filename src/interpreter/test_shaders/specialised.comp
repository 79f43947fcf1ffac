#version 450
#extension GL_GOOGLE_include_directive : require
#include "results.glsl"
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int count = 1;
layout(constant_id = 2) const float gain = 1.0;
layout(constant_id = 3) const bool endless = false;
const int length = count > 2 ? count * 2 + 1 : 1;

void main() {
  float values[length];
  for (int i = 0; i < length; i += endless ? 0 : 1)
    values[i] = i * gain;
  put(vec3(values[length - 1], gl_WorkGroupSize.x, gl_GlobalInvocationID.x));
}
