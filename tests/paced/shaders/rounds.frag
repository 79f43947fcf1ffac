#version 450
layout(push_constant) uniform Work { uint rounds; };
layout(location = 0) out vec4 color;

void main() {
  float height = gl_FragCoord.x * 0.01;
  for (uint round = 0; round < rounds; ++round) height = atan(sin(height * 3.0), cos(height)) + gl_FragCoord.y * 0.01;
  color = vec4(height);
}
