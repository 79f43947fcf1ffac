#version 450
#extension GL_EXT_samplerless_texture_functions : require

#if defined(UINT) || defined(STENCIL)
#define TYPED(name) u##name
#elif defined(SINT)
#define TYPED(name) i##name
#else
#define TYPED(name) name
#endif

#ifdef MULTISAMPLED
layout(binding = 0) uniform TYPED(texture2DMS) source;
#else
layout(binding = 0) uniform TYPED(texture2D) source;
#endif

layout(push_constant) uniform Choice {
  int sample_index;  // 0, the mip level, for a plain source
  uint stencil_bit;  // 0 keeps every fragment
} choice;

#if !defined(DEPTH) && !defined(STENCIL)
layout(location = 0) out TYPED(vec4) color;
#endif

void main() {
  TYPED(vec4) value = texelFetch(source, ivec2(gl_FragCoord.xy), choice.sample_index);
#if defined(DEPTH)
  gl_FragDepth = value.r;
#elif defined(STENCIL)
  if ((value.r & choice.stencil_bit) != choice.stencil_bit) discard;
#else
  color = value;
#endif
}
