#version 460
#extension GL_EXT_ray_query : require
// What one ray meets, in the structure at the pushed address or else in the bound one. Black if nothing.

layout(binding = 0) uniform accelerationStructureEXT bound;
layout(push_constant) uniform Pushed { layout(offset = 48) uvec2 address; };

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  const vec3 origin = vec3(0.5, 0.5, 0.0);
  const vec3 along = vec3(0.0, 0.0, 1.0);
  rayQueryEXT query;
  if (address == uvec2(0))
    rayQueryInitializeEXT(query, bound, 0, 0xff, origin, 0.0, along, 1e6);
  else
    rayQueryInitializeEXT(query, accelerationStructureEXT(address), 0, 0xff, origin, 0.0, along, 1e6);
  // All triangles are opaque, so only boxes come here.
  while (rayQueryProceedEXT(query))
    rayQueryGenerateIntersectionEXT(query, 4.0 - rayQueryGetIntersectionObjectRayOriginEXT(query, false).z);

  result = vec4(0.0, 0.0, 0.0, 1.0);
  if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT) return;
  result.r = rayQueryGetIntersectionInstanceCustomIndexEXT(query, true) / 255.0;
  result.g = round(rayQueryGetIntersectionTEXT(query, true)) / 255.0;
  result.b = (100 + rayQueryGetIntersectionPrimitiveIndexEXT(query, true)) / 255.0;
}
