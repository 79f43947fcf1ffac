#version 450

layout(set = 1, binding = 0) uniform Pair { vec4 value; } pair[2];
layout(set = 1, binding = 1) uniform Single { vec4 value; } single;

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = vec4(pair[0].value.r, pair[1].value.g, single.value.b, 1.0);
}
