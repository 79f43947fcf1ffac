#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
// The sum of a linked list. The slot says where its first node's address is.

layout(buffer_reference, std430) readonly buffer Node {
  uvec4 value;
  uvec2 next;
};

layout(push_constant) uniform Pushed { layout(offset = 48) uvec2 pushed_head; };
layout(binding = 0) uniform Uniform { uvec2 uniform_head; };
layout(binding = 1) readonly buffer Storage { uvec2 storage_head; };
layout(constant_id = 0) const uint head_low = 0;
layout(constant_id = 1) const uint head_high = 0;

layout(location = 0) flat in vec4 color;
layout(location = 1) flat in uint slot;
layout(location = 0) out vec4 result;

void main() {
  uvec2 heads[4] = {pushed_head, uniform_head, storage_head, uvec2(head_low, head_high)};
  uvec3 sum = uvec3(0);
  for (uvec2 at = heads[slot]; at != uvec2(0); at = Node(at).next) sum += Node(at).value.rgb;
  result = vec4(vec3(sum) / 255.0, 1.0);
}
