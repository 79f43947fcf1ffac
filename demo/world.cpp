#include "world.h"

namespace demo {
namespace {

constexpr Vec3 centre{0, 2.05F, 0};

void aim_cameras(Scene& scene, float seconds) {
  constexpr float focal = 3.1F;
  constexpr float aspect = static_cast<float>(picture_width) / picture_height;
  const float swing = 0.2F + 0.1F * std::sin(0.4F * seconds);
  const Vec3 eye{10.5F * std::sin(swing), 2.3F, 10.5F * std::cos(swing)};
  const Vec3 target{0, 1.45F, 0};
  const Vec3 forward = normalize(target - eye);
  const Vec3 right = normalize(cross(forward, {0, 1, 0}));
  scene.camera = perspective(focal, aspect, 0.5F, 400) * look_at(eye, target);
  scene.eye = {eye};
  scene.forward = {forward};
  scene.right = {right * (aspect / focal)};
  scene.down = {cross(forward, right) * (1 / focal)};

  const Vec3 to_sun = normalize({-0.82F, 0.36F, -0.45F});
  scene.to_sun = {to_sun};
  scene.sun_camera = orthographic(10, 6, 40) * look_at(centre + to_sun * 16, centre);
}

void add_lights(World& world, float seconds) {
  constexpr Vec3 cyan{0.04F, 0.5F, 1};
  constexpr Vec4 halo{{-0.17F, 2.2F, -0.7F}, 1.62F};
  world.scene.halo = halo;
  world.scene.halo_color = {cyan * 1.6F};
  world.objects.push_back({"Halo", Shape::halo, {.model = place(halo.xyz, halo.w), .color = cyan, .glow = 7}});
  world.objects.push_back({"Rim light", Shape::rim, {.model = place({0, 0.2F, 0}, 1.82F), .color = cyan, .glow = 4}});

  struct Orb {
    const char* name;
    Vec3 color;
    float angle;
    float height;
  };
  constexpr std::array orbs = {Orb{"Pink orb", {1, 0.05F, 0.28F}, 0.6F, 1.0F},
                               Orb{"Violet orb", {0.25F, 0.1F, 1}, 1.35F, 3.1F},
                               Orb{"Amber orb", {1, 0.3F, 0.04F}, -1.1F, 1.5F}};
  for (size_t i = 0; i < orbs.size(); ++i) {
    const auto& [name, color, start, height] = orbs[i];
    const float angle = start + 0.5F * seconds;
    const Vec3 at{2.8F * std::sin(angle), height + 0.1F * std::sin(3 * angle), 2.8F * std::cos(angle)};
    world.scene.orbs[i] = {at};
    world.scene.orb_colors[i] = {color * 4};
    world.objects.push_back({name, Shape::sphere, {.model = place(at, 0.12F), .color = color, .glow = 18}});
  }
}

void add_solids(World& world, float seconds) {
  constexpr Vec4 red_ball{{-2.5F, 0.5F, 2.8F}, 0.5F};
  constexpr Vec4 pearl{{-1.25F, 0.24F, 3.5F}, 0.24F};
  constexpr Vec4 cube{{3.75F, 0.42F, 1.3F}, 0.52F};
  constexpr Vec4 steel_ball{{2.6F, 0.3F, 2.9F}, 0.3F};
  world.scene.props = {red_ball, pearl, cube, steel_ball};

  constexpr Vec3 stone{0.42F, 0.4F, 0.44F};
  constexpr Vec3 slate{0.06F, 0.07F, 0.1F};
  std::vector<Object>& objects = world.objects;
  objects = {
      {"Red ball",
       Shape::sphere,
       {.model = place(red_ball.xyz, red_ball.w), .color = {0.75F, 0.04F, 0.05F}, .roughness = 0.22F}},
      {"Pearl", Shape::sphere, {.model = place(pearl.xyz, pearl.w), .color = {0.85F, 0.83F, 0.8F}, .roughness = 0.3F}},
      {"Teal cube",
       Shape::cube,
       {.model = place(cube.xyz, cube.xyz.y, 1.05F), .color = {0.03F, 0.5F, 0.5F}, .roughness = 0.3F}},
      {"Steel ball",
       Shape::sphere,
       {.model = place(steel_ball.xyz, steel_ball.w), .color = {0.9F, 0.9F, 0.95F}, .roughness = 0.2F, .metallic = 1}},
      {"Gold knot",
       Shape::knot,
       {.model = place(centre + Vec3{0, 0.1F, 0.2F}, 1.12F, 0.6F * seconds + 0.2F),
        .color = {1, 0.68F, 0.24F},
        .roughness = 0.3F,
        .metallic = 1}},
      {"Upper step", Shape::step, {.model = place({0, 0.24F, 0}, 1.8F), .color = slate, .roughness = 0.3F}},
      {"Lower step", Shape::step, {.model = place({0, 0, 0}, 2.25F), .color = slate * 2, .roughness = 0.4F}}};

  // An arc of pillars, sunk to different depths, that leaves the sky behind the halo clear.
  constexpr std::array angles = {-1.25F, -0.85F, -0.45F, 0.85F, 1.25F, 1.65F};
  constexpr std::array heights = {2.0F, 2.9F, 3.8F, 3.8F, 2.9F, 2.0F};
  for (size_t i = 0; i < angles.size(); ++i) {
    const float angle = angles[i];
    const Vec3 at{-5.8F * std::sin(angle), heights[i] - 2.54F, -5.8F * std::cos(angle)};
    objects.push_back({"Pillar " + std::to_string(i + 1),
                       Shape::pillar,
                       {.model = place(at, 1, angle), .color = stone, .roughness = 0.6F}});
  }
  objects.push_back(
      {"Floor",
       Shape::floor,
       {.model = place({}, 200), .color = {0.075F, 0.085F, 0.125F}, .roughness = 0.33F, .tile_size = 1.25F}});
}

}  // namespace

World world_at(uint32_t frame) {
  const float seconds = static_cast<float>(frame) / 30;
  World world;
  aim_cameras(world.scene, seconds);
  add_solids(world, seconds);
  add_lights(world, seconds);
  return world;
}

}  // namespace demo
