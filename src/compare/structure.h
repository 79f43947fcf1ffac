#pragma once

// What two outlines tell with no device.

#include "compare/side.h"

namespace gpuwhy::compare {

// From 0 to 1: how much of their shaders, markers, calls and targets they share.
double similarity_of(Both<const Outline*> outlines);
inline constexpr double least_related_similarity = 1.0 / 3;

struct PassChanges {
  Json added = Json::array();
  Json removed = Json::array();
  Json changed = Json::array();
  bool reordered = false;
  std::vector<Both<const capture::Pass*>> pairs;
};
PassChanges compare_passes(Both<const Outline*> outlines, std::span<const Pairing> path);

// Its `event`, `name`, `path`, `type` and `draws`.
Json brief_pass(const capture::Pass& pass);

}  // namespace gpuwhy::compare
