#version 450
layout(local_size_x = 4) in;
layout(set = 0, binding = 0) writeonly buffer Levels { float levels[]; };
layout(push_constant) uniform Light { float level; };

void main() {
  levels[gl_GlobalInvocationID.x] = level;
}
