// What the shadow, lighting and sky shaders share. The blocks match world.h.

layout(set = 0, binding = 0) uniform Scene {
  mat4 camera;
  mat4 sun_camera;
  vec3 eye;
  vec3 to_sun;
  vec3 forward;
  vec3 right;
  vec3 down;
  vec4 halo;  // centre and radius
  vec3 halo_color;
  vec3 orbs[3];
  vec3 orb_colors[3];
  vec4 props[4];  // centres and radii
} scene;

layout(push_constant) uniform Instance {
  mat4 model;
  vec3 color;
  float roughness;
  float metallic;
  float glow;
  float tile_size;
} instance;

vec3 sky(vec3 ray) {
  float height = max(ray.y, 0.0);
  float sunward = 0.5 + 0.5 * dot(ray, scene.to_sun);
  sunward *= sunward;
  vec3 horizon = mix(vec3(0.035, 0.03, 0.11), vec3(1.7, 0.40, 0.09), sunward * sunward * sunward);
  vec3 middle = mix(vec3(0.008, 0.016, 0.07), vec3(0.11, 0.03, 0.12), sunward * sunward);
  vec3 zenith = vec3(0.003, 0.007, 0.03);
  return mix(mix(zenith, middle, exp2(-6.0 * height)), horizon, exp2(-26.0 * height));
}
