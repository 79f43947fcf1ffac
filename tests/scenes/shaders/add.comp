#version 450

layout(local_size_x = 16) in;
layout(set = 0, binding = 0) buffer Words { uint words[]; };
layout(push_constant) uniform Addition { uint amount; uint count; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < count) words[i] += amount;
}
