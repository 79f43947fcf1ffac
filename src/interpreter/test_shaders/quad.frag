#version 450
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 slopes;
layout(location = 1) out float apart;
layout(location = 2) out float total;
layout(push_constant) uniform Limits { float demote_past; float kill_past; };
layout(binding = 0) buffer Marks { uint marks; };

void main() {
  if (uv.x > demote_past) demote;
  if (uv.x > kill_past) discard;
  float area = uv.x * uv.y;
  slopes = vec4(dFdxFine(area), dFdyFine(area), dFdxCoarse(area), fwidth(area));
  apart = 0.0;
  if (uv.x < 2.5) apart = dFdx(area);
  total = subgroupAdd(1.0);
  marks = 7;
}
