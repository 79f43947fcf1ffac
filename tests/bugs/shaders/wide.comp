#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require

layout(local_size_x = 1) in;
layout(buffer_reference) buffer Far {
  uint64_t large;
  double third;
};
layout(binding = 0) buffer Near {
  uint8_t wrapped;
  int16_t negative;
  float16_t rounded;
} near;
layout(push_constant) uniform Given {
  Far far;
  uint number;  // 200
} given;

void main() {
  near.wrapped = uint8_t(given.number) + uint8_t(100);
  near.negative = int16_t(given.number) * int16_t(200);
  near.rounded = float16_t(given.number) + float16_t(0.01);
  given.far.large = (uint64_t(given.number) << 48) + 1;
  given.far.third = double(given.number) / 3.0lf;
}
