#version 450
#extension GL_GOOGLE_include_directive : require
#include "scene.glsl"

layout(set = 0, binding = 1) uniform sampler2DShadow shadow_map;

layout(location = 0) centroid in vec3 world_position;
layout(location = 1) centroid in vec3 world_normal;
layout(location = 0) out vec4 result;

const vec3 sun_color = vec3(3.4, 1.75, 0.9);

struct Surface {
  vec3 normal;
  vec3 to_eye;
  vec3 diffuse;
  vec3 specular;
  float roughness;
};

// Lambert plus a GGX highlight with Kelemen's visibility term.
vec3 reflected(Surface surface, vec3 to_light) {
  vec3 halfway = normalize(to_light + surface.to_eye);
  float alpha = surface.roughness * surface.roughness;
  float aligned = max(dot(surface.normal, halfway), 0.0);
  float lobe = alpha / (aligned * aligned * (alpha * alpha - 1.0) + 1.0);
  float facing = dot(to_light, halfway);
  float highlight = min(lobe * lobe / (4.0 * max(facing * facing, 0.3)), 40.0);
  return (surface.diffuse + surface.specular * highlight) * max(dot(surface.normal, to_light), 0.0);
}

vec3 lamp(Surface surface, vec3 position, vec3 color) {
  vec3 offset = position - world_position;
  float squared = dot(offset, offset) + 0.01;
  return color * reflected(surface, offset * inversesqrt(squared)) / (squared + 0.5);
}

// The halo lights a surface from the point on it that lies nearest to the reflected ray.
vec3 point_on_halo(vec3 mirror) {
  vec3 to_centre = scene.halo.xyz - world_position;
  vec2 hit = (mirror * length(to_centre) - to_centre).xy;
  return scene.halo.xyz + vec3(hit * scene.halo.w / (length(hit) + 0.01), 0.0);
}

// Filtered taps on a spiral give the shadow a soft edge.
float sunlit(vec3 normal) {
  const int taps = 8;
  vec3 at = (scene.sun_camera * vec4(world_position + 0.05 * normal, 1.0)).xyz;
  at.xy = 0.5 * at.xy + 0.5;
  float lit = 0.0;
  for (int i = 0; i < taps; ++i) {
    float angle = 2.4 * float(i);
    vec2 offset = 0.0028 * sqrt((float(i) + 0.5) / float(taps)) * vec2(cos(angle), sin(angle));
    lit += textureLod(shadow_map, vec3(at.xy + offset, min(at.z - 0.0008, 1.0)), 0.0);
  }
  return lit / float(taps);
}

// 1 on a tile and less in the joints, which fade out before they get thinner than a pixel.
float tiling() {
  vec2 at = world_position.xz / instance.tile_size;
  vec2 pixel = fwidth(at) + 1e-5;
  vec2 joint = clamp((0.008 - abs(fract(at) - 0.5)) / pixel + 0.5, 0.0, 1.0) * min(0.016 / pixel, 1.0);
  return 1.0 - 0.7 * max(joint.x, joint.y);
}

// Darkens the floor where a prop rests on it, taking each prop for a sphere.
float unoccluded() {
  float open = 1.0;
  for (int i = 0; i < 4; ++i) {
    float nearness = scene.props[i].w / distance(scene.props[i].xyz, world_position);
    open *= 1.0 - min(nearness * nearness * nearness, 0.95);
  }
  return open;
}

void main() {
  if (instance.glow > 0.0) {
    result = vec4(instance.glow * instance.color, 1.0);
    return;
  }

  Surface surface;
  surface.normal = normalize(world_normal);
  surface.to_eye = normalize(scene.eye - world_position);
  surface.diffuse = instance.color * (1.0 - instance.metallic);
  surface.specular = mix(vec3(0.05), instance.color, instance.metallic);
  surface.roughness = instance.roughness;
  vec3 mirror = reflect(-surface.to_eye, surface.normal);

  vec3 light = sun_color * reflected(surface, scene.to_sun) * sunlit(surface.normal);
  light += lamp(surface, point_on_halo(mirror), scene.halo_color);
  for (int i = 0; i < 3; ++i) light += lamp(surface, scene.orbs[i], scene.orb_colors[i]);

  // The sky, and a broad soft light overhead that gives metal something to show.
  float grazing = pow(1.0 - clamp(dot(surface.normal, surface.to_eye), 0.0, 1.0), 5.0);
  vec3 surroundings = sky(mirror) * smoothstep(-0.6, 0.0, mirror.y);
  surroundings += vec3(0.9, 0.8, 0.75) * smoothstep(0.35, 0.95, dot(mirror, vec3(-0.3, 0.75, 0.59)));
  vec3 ambient = surroundings * mix(surface.specular, vec3(0.7 - surface.roughness), grazing);
  ambient += surface.diffuse * mix(vec3(0.04, 0.03, 0.05), vec3(0.07, 0.11, 0.28), 0.5 + 0.5 * surface.normal.y);
  light += ambient;

  if (instance.tile_size > 0.0) light *= tiling() * unoccluded();
  float range = distance(scene.eye, world_position);
  float haze = 1.0 - exp2(-0.000012 * range * range * range);
  result = vec4(mix(light, sky(-surface.to_eye), haze), 1.0);
}
