#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { float values[]; };

void main() {
  uint index = gl_GlobalInvocationID.x ^ 1;  // decides an index
  float value = values[index] * 0.5;
  for (int round = 0; round < 100; ++round) {
    value = atan(sin(value + index), cos(value)) * exp(-abs(value));  // heavy
  }
  values[index] = value + 1.0;
}
