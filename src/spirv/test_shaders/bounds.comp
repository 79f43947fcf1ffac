#version 460
layout(binding = 0) uniform Bounds {
  int count;
  int margin;
};
layout(binding = 1) buffer Numbers {
  float numbers[];
};

void main() {
  int index = int(gl_GlobalInvocationID.x);
  if (index >= count - margin) return;
  numbers[index] = sqrt(numbers[index]);
}
