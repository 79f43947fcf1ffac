#version 450
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 color;

void main() {
#ifdef CUT_OUT
  if (place.x < 0.5) discard;
#endif
#ifdef WRITES_DEPTH
  gl_FragDepth = gl_FragCoord.z;
#endif
  color = vec4(0.125);
}
