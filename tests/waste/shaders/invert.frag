#version 450
// With VARIES, the matrix holds only uniforms still, but which ones depends on the fragment.

layout(push_constant) uniform Camera {
  mat4 near;
  mat4 far;
} camera;
layout(location = 0) out vec4 result;

void main() {
  mat4 chosen = camera.near;
#ifdef VARIES
  if (gl_FragCoord.x > 32.0) chosen = camera.far;
#endif
  result = inverse(chosen) * gl_FragCoord;
}
