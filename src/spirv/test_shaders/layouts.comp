#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(constant_id = 0) const int light_count = 1;
layout(constant_id = 1) const bool fast = true;
layout(constant_id = 2) const float gain = 0.5;

struct Light {
  vec3 place;
  float weights[2];
};

layout(binding = 0, std140) uniform Padded {
  mat2x3 columns;
  layout(row_major) mat2x3 rows[2];
  Light lights[light_count + 1];
} padded;

layout(buffer_reference) buffer Far { uint word; };

layout(binding = 1, scalar) buffer Tight {
  int8_t tiny;
  float16_t half_;
  int whole;
  double wide;
  Far far;
  u16vec3 rest[];
} tight;

void main() {
  if (fast) tight.far.word = uint(padded.columns[0].x * gain);
}
