#version 450

#ifdef EARLY
layout(early_fragment_tests) in;
#endif
#ifdef COUNT
layout(binding = 0) buffer Counter { uint count; };
#endif

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint discarded;
layout(location = 0) out vec4 result;

void main() {
  if (discarded != 0) discard;
  result = color;
#ifdef DEPTH
  gl_FragDepth = 1.0 - gl_FragCoord.z;
#endif
#ifdef MASK
  gl_SampleMask[0] = int(round(color.r * 255.0));
#endif
#ifdef SAMPLE
  result.g = 40.0 * gl_SampleID / 255.0;
#endif
#ifdef COUNT
  result.r = 10.0 * (atomicAdd(count, 1) + 1) / 255.0;
#endif
}
