#version 450

layout(local_size_x = 8, local_size_y = 8) in;
layout(set = 0, binding = 0) readonly buffer Counters { uint counters[]; };
layout(set = 0, binding = 1, rgba8) writeonly uniform image2D canvas;

void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xy);
  imageStore(canvas, at, vec4(at, counters[63] % 256u, 255.0) / 255.0);
}
