#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "results.glsl"
struct Pair { float first; vec2 second; };
layout(binding = 1, std140) buffer Data {
  layout(row_major) mat2x3 rows;
  mat2 columns;
  float spaced[2];
  Pair pairs[];
} data;
layout(binding = 2) buffer Bytes { uint8_t bytes[]; };
layout(binding = 3) buffer Words { uint words[]; };
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; float value; };
layout(push_constant) uniform Given { Node head; int index; };
layout(constant_id = 0) const int which = 0;

void main() {
  if (which == 0) {
    put(data.rows[1]);
    mat2x3 copied = data.rows;
    put(vec3(copied[0].z, data.rows[1][2], data.spaced[1]));
    put(data.columns[1]);
    Pair pair = data.pairs[index];
    put(vec3(pair.second, data.pairs.length()));
  } else if (which == 1) {
    data.rows[1] = vec3(1, 2, 3);
  } else if (which == 2) {
    bytes[1] = uint8_t(2);
    put(words[0]);
  } else if (which == 3) {
    head.next.value += 1.0;
    put(head.next.value);
  } else {
    float local[2] = float[](1, 2);
    put(local[index]);
    put(data.pairs[index].first);
    data.pairs[index].first = 1.0;
  }
}
