#version 460
#extension GL_EXT_ray_tracing : require

layout(shaderRecordEXT) buffer Record { uint word; };
layout(location = 0) rayPayloadInEXT uvec3 bytes;

void main() {
  bytes = uvec3(1, 2, word);
}
