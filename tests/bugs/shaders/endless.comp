#version 450

layout(local_size_x = 1) in;
layout(binding = 0) buffer Numbers { uint count; } numbers;

void main() {
  uint odd = 1;
  while (odd != numbers.count * 2) odd += 2;  // the loop
  numbers.count = odd;
}
