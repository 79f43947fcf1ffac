#version 460
// The input attachment with red and blue swapped, plus the colour.

layout(input_attachment_index = 0, binding = 0) uniform subpassInput earlier;

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = vec4(subpassLoad(earlier).bgr + color.rgb, 1.0);
}
