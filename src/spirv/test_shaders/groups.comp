#version 460

#ifdef SPECIALISED
layout(local_size_x_id = 0, local_size_y = 4) in;
#else
layout(local_size_x = 8, local_size_y = 4, local_size_z = 2) in;
#endif

layout(binding = 0) buffer Output { uint values[]; };

void main() {
  values[gl_LocalInvocationIndex] = gl_WorkGroupSize.x;
}
