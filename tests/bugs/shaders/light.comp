#version 450
// Halves the normals, and mirrors them: each thread writes two texels, and neither has its own coordinates.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D normals;
layout(binding = 1, rgba16f) uniform writeonly image2D lit;

void main() {
  for (int half_of_pair = 0; half_of_pair < 2; ++half_of_pair) {
    ivec2 from = ivec2(gl_GlobalInvocationID.x * 2 + half_of_pair, gl_GlobalInvocationID.y);
    vec4 normal = texelFetch(normals, from, 0);
    imageStore(lit, ivec2(63 - from.x, from.y), vec4(normal.xyz * 0.5, 1.0));  // the store
  }
}
