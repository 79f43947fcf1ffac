#include "bugs.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "kit/gpu.h"

namespace demo {
namespace {

constexpr auto bug_names = std::to_array<std::pair<std::string_view, Bug>>({{"black", Bug::black},
                                                                            {"missing", Bug::missing},
                                                                            {"nan", Bug::nan},
                                                                            {"slow", Bug::slow},
                                                                            {"hitch", Bug::hitch},
                                                                            {"crash", Bug::crash},
                                                                            {"regression", Bug::regression}});

Instance& instance_of(World& world, std::string_view name) {
  return std::ranges::find(world.objects, name, &Object::name)->instance;
}

}  // namespace

Bug parse_bug(const char* name) {
  std::string known;
  for (const auto& [word, bug] : bug_names) {
    if (name && word == name) return bug;
    known.append(" ").append(word);
  }
  kit::die("--bug takes one of:" + known);
}

// A mesh that was exported without normals.
void plant(Bug bug, Meshes& meshes) {
  if (bug != Bug::nan) return;
  const auto [first, count] = meshes.ranges[static_cast<size_t>(Shape::cube)];
  for (const uint32_t index : std::span(meshes.indices).subspan(first, count)) meshes.vertices[index].normal = {};
}

void plant(Bug bug, World& world) {
  switch (bug) {
    case Bug::black: {  // A material that never loaded.
      Instance& ball = instance_of(world, "Red ball");
      ball = {.model = ball.model, .roughness = 0.7F, .metallic = 1};
      break;
    }
    // A mirror image is wound the other way.
    case Bug::missing: instance_of(world, "Floor").model.cells[0] *= -1; break;
    case Bug::regression: instance_of(world, "Gold knot").roughness = 0.4F; break;
    default: break;
  }
}

}  // namespace demo
