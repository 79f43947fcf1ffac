#version 460

layout(set = 1, binding = 0) buffer Stored { uvec4 bytes; };

void main() {
  bytes.g += 2;
}
