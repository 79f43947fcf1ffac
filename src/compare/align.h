#pragma once

// Pairs the items of two lists, in order, in nearly linear time.
//
// Each item has several keys, from strict to loose. Equal ends are paired first, then items whose key is unique on both
// sides (patience diff), then each item with the nearest equal one. What one key leaves unpaired goes to the next.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace gpuwhy::compare {

// Index 0 is always the first capture's, and 1 the second's.
template <class T>
using Both = std::array<T, 2>;

inline constexpr size_t absent = SIZE_MAX;
inline constexpr size_t key_levels = 4;
// 0 equals nothing.
using Keys = std::array<uint64_t, key_levels>;

// Places in the two lists. One of them is `absent` for an item that has no partner.
using Pairing = Both<size_t>;

inline bool is_pair(const Pairing& pairing) {
  return pairing[0] != absent && pairing[1] != absent;
}

// Every item of both lists comes once, in its order.
std::vector<Pairing> align(std::span<const Keys> a, std::span<const Keys> b);

// The same, but it also pairs items that moved, by their two strictest keys. Only the first list keeps its order.
std::vector<Pairing> align_with_moves(std::span<const Keys> a, std::span<const Keys> b);

}  // namespace gpuwhy::compare
