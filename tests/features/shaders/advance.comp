#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
// Points a cursor one node further along a list, or back to its start.

layout(buffer_reference, std430) buffer Node {
  uvec4 value;
  uvec2 next;
};

layout(push_constant) uniform Pushed {
  Node cursor;
  uvec2 start;
};

void main() {
  uvec2 further = Node(cursor.next).next;
  cursor.next = further == uvec2(0) ? start : further;
  cursor.value.r += 3;
}
