#version 460
#extension GL_EXT_nonuniform_qualifier : require

layout(constant_id = 0) const int layer_count = 2;

layout(set = 1, binding = 0) uniform sampler2D albedo[3];
layout(set = 1, binding = 1) uniform texture2D bindless[];
layout(set = 1, binding = 2) uniform sampler samplers[layer_count];
layout(set = 1, binding = 3, rgba8) uniform readonly image2D before;
layout(set = 1, binding = 4, rgba8) uniform image2D after;
layout(set = 1, binding = 5) uniform samplerBuffer table;
layout(set = 1, binding = 6, r32f) uniform imageBuffer sums;
layout(set = 1, binding = 7, input_attachment_index = 0) uniform subpassInput below;

layout(set = 0, binding = 0) uniform Camera { vec4 eye; } camera;
layout(set = 0, binding = 1) buffer Lights { readonly uint light_count; readonly vec4 lights[]; };
layout(set = 0, binding = 2) buffer Counters { readonly uint limit; uint hits; } counters;

layout(push_constant) uniform Draw { uint material; } draw;

layout(location = 1) flat in uvec3 ids;
layout(location = 0) in vec2 uv;
layout(location = 2) in mat3x2 frames[2];
in Surface {
  layout(location = 9) vec3 normal;
  layout(location = 8) flat double height;
} surface;

layout(location = 0) out vec4 colour;

vec4 shade() {
  return texture(albedo[1], uv) + texture(sampler2D(bindless[draw.material], samplers[0]), uv);
}

void main() {
  colour = shade() + gl_FragCoord + vec4(surface.normal + vec3(ids), frames[1][0].x);
}
