#version 450

layout(input_attachment_index = 0, set = 0, binding = 0) uniform subpassInput albedo;

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  result = subpassLoad(albedo).bgra;
}
