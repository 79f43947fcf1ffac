#version 450

layout(set = 0, binding = 0) writeonly buffer Words { uint words[]; };

// The arguments of an indirect draw of three vertices.
void main() {
  words[0] = 3;
  words[1] = 1;
  words[2] = 0;
  words[3] = 0;
}
