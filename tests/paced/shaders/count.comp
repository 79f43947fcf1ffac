#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Counter { uint values[4]; };

void main() {
  values[gl_GlobalInvocationID.x] += gl_GlobalInvocationID.x + 1;
}
