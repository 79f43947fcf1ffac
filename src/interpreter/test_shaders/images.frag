#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(constant_id = 0) const int which = 0;
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D plain;
layout(binding = 1) uniform sampler2DShadow shadow;
layout(binding = 2) uniform samplerCubeArray cubes;
layout(binding = 3) uniform sampler2DArray layers;
layout(binding = 4) uniform sampler3D volume;
layout(binding = 5) uniform sampler2DMS samples;
layout(binding = 6, input_attachment_index = 0) uniform subpassInput below;
layout(binding = 7) uniform isamplerBuffer table;
layout(binding = 8) uniform texture2D many[];
layout(binding = 9) uniform sampler samplers[3];
layout(binding = 10, rgba8) uniform image2D storage;
layout(binding = 11, r32ui) uniform uimage2D counts;

void main() {
  switch (which) {
    case 0: color = texture(plain, at.xy); break;
    case 1: color = textureLod(plain, at.xy, at.z); break;
    case 2: color = textureGrad(plain, at.xy, vec2(at.z, 0), vec2(0, at.w)); break;
    case 3: color = textureProjOffset(plain, at.xyz, ivec2(1, -1)); break;
    case 4: color = textureGather(plain, at.xy, 1); break;
    case 5: color = texelFetch(plain, ivec2(at.xy), int(at.z)); break;
    case 6: color = vec4(texture(shadow, at.xyz)); break;
    case 7: color = texture(cubes, at); break;
    case 8: color = texture(layers, at.xyz); break;
    case 9: color = texture(volume, at.xyz); break;
    case 10: color = texelFetch(samples, ivec2(at.xy), int(at.z)); break;
    case 11: color = subpassLoad(below); break;
    case 12: color = vec4(texelFetch(table, int(at.x))); break;
    case 13: color = texture(sampler2D(many[nonuniformEXT(int(at.z))], samplers[int(at.w)]), at.xy); break;
    case 14: color = vec4(textureSize(cubes, 1), textureQueryLevels(plain) * 10 + textureSamples(samples)); break;
    case 15: color = textureQueryLod(plain, at.xy).xyxy; break;
    case 16:
      imageStore(storage, ivec2(at.xy), vec4(0.2, 2, -1, 1));
      color = imageLoad(storage, ivec2(at.xy));
      break;
    case 17: color = vec4(imageAtomicAdd(counts, ivec2(at.xy), 5)); break;
  }
}
