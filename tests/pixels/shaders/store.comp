#version 450
// Paints one texel for each workgroup.

layout(binding = 0, rgba8) uniform writeonly image2D canvas;

void main() {
  imageStore(canvas, ivec2(gl_WorkGroupID.xy), vec4(0.2, 0.4, 0.6, 1.0));
}
