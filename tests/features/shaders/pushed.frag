#version 460
// Each binding of set 1 gives one channel, and set 0 and the colour add to them.

layout(set = 0, binding = 0) uniform Bound { uint more_blue; };
layout(set = 1, binding = 0) uniform Red { uint red; };
layout(set = 1, binding = 1) readonly buffer Green { uint green; };
layout(set = 1, binding = 2) uniform sampler2D blue;

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = color + vec4(red, green, more_blue, 0) / 255.0;
  result.b += textureLod(blue, vec2(0.5), 0.0).b;
}
