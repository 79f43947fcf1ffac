// Vectors and column-major matrices. The world is right-handed with y up.
#pragma once

#include <array>
#include <cmath>
#include <numbers>

namespace demo {

constexpr float pi = std::numbers::pi_v<float>;

struct Vec3 {
  float x = 0, y = 0, z = 0;
};

struct Vec4 {
  Vec3 xyz;
  float w = 0;
};

inline Vec3 operator+(Vec3 a, Vec3 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
inline Vec3 operator-(Vec3 a, Vec3 b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
inline Vec3 operator*(Vec3 a, float k) {
  return {a.x * k, a.y * k, a.z * k};
}
inline float dot(Vec3 a, Vec3 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}
inline Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline Vec3 normalize(Vec3 a) {
  return a * (1 / std::sqrt(dot(a, a)));
}

struct Mat4 {
  std::array<float, 16> cells{};
};

inline Mat4 operator*(const Mat4& a, const Mat4& b) {
  Mat4 product;
  for (size_t column = 0; column < 4; ++column)
    for (size_t row = 0; row < 4; ++row)
      for (size_t k = 0; k < 4; ++k) product.cells[4 * column + row] += a.cells[4 * k + row] * b.cells[4 * column + k];
  return product;
}

// Scales, turns about y, then moves. The scale is uniform, so the same matrix serves for normals.
inline Mat4 place(Vec3 at, float scale = 1, float turn = 0) {
  const float c = scale * std::cos(turn);
  const float s = scale * std::sin(turn);
  return {{c, 0, -s, 0, 0, scale, 0, 0, s, 0, c, 0, at.x, at.y, at.z, 1}};
}

inline Mat4 look_at(Vec3 eye, Vec3 target) {
  const Vec3 back = normalize(eye - target);
  const Vec3 right = normalize(cross({0, 1, 0}, back));
  const Vec3 up = cross(back, right);
  return {{right.x, up.x, back.x, 0, right.y, up.y, back.y, 0, right.z, up.z, back.z, 0, -dot(right, eye),
           -dot(up, eye), -dot(back, eye), 1}};
}

// Both project to Vulkan's clip space: y down, depth from 0 to 1.
inline Mat4 perspective(float focal, float aspect, float near, float far) {
  return {{focal / aspect, 0, 0, 0, 0, -focal, 0, 0, 0, 0, far / (near - far), -1, 0, 0, near * far / (near - far), 0}};
}

inline Mat4 orthographic(float half_width, float half_height, float far) {
  return {{1 / half_width, 0, 0, 0, 0, -1 / half_height, 0, 0, 0, 0, -1 / far, 0, 0, 0, 0, 1}};
}

}  // namespace demo
