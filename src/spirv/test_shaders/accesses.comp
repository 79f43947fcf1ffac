#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
// Each variable is named after what the entry point does with it.

layout(constant_id = 3) const int chosen = 1;

layout(binding = 0) buffer A { uint word; } only_read;
layout(binding = 1) buffer B { uint word; } only_written;
layout(binding = 2) buffer C { uint word; } atomic;
layout(binding = 3) buffer D { uint word; } never_named;
layout(binding = 4) buffer E { uint words[]; } measured;
layout(binding = 5) buffer F { uint word; } in_a_callee;
layout(binding = 6, r32ui) uniform uimage2D image_read;
layout(binding = 7, r32ui) uniform uimage2D image_written;
layout(binding = 8, r32ui) uniform uimage2D image_atomic;
layout(binding = 9) uniform usampler2D by_constants[8];
layout(binding = 10) uniform utexture2D computed[];
layout(binding = 11) uniform sampler handed_on;

layout(buffer_reference) buffer Far { uint word; };
layout(push_constant) uniform Pushed { Far far; } pushed;

uint callee(sampler with) {
  return in_a_callee.word + textureLod(usampler2D(computed[nonuniformEXT(only_read.word)], with), vec2(0), 0).r;
}

void main() {
  only_written.word = callee(handed_on) + measured.words.length() + pushed.far.word;
  atomicAdd(atomic.word, texelFetch(by_constants[2], ivec2(0), 0).r + texelFetch(by_constants[chosen], ivec2(0), 0).r);
  imageStore(image_written, imageSize(image_written) - 1, imageLoad(image_read, ivec2(0)));
  imageAtomicMax(image_atomic, ivec2(0), 1u);
}
