#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
// Copies the four regions of a binding table, and puts this device's group handles in place of the captured ones.

layout(local_size_x = 64) in;

// Descriptors or push constants would disturb the program's, so the job is at an address that never changes.
layout(constant_id = 0) const uint job_low = 0;
layout(constant_id = 1) const uint job_high = 0;

const uint handle_words = 8;

layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };

struct Region {
  uvec2 from;
  uvec2 to;
  uint words;
  uint stride_words;
};

layout(buffer_reference, buffer_reference_align = 8) readonly buffer Job {
  Region regions[4];
  uvec2 pairs;  // each a captured handle, then ours
  uint pair_count;
};

// Where the handle that replaces the one at `first` starts, or 0 if there is none.
uint find_pair(Words table, uint first, Words pairs, uint count) {
  for (uint pair = 0; pair < count; ++pair) {
    const uint start = 2 * handle_words * pair;
    uint same = 0;
    while (same < handle_words && table.at[first + same] == pairs.at[start + same]) ++same;
    if (same == handle_words) return start + handle_words;
  }
  return 0;
}

void main() {
  uvec2 address = uvec2(job_low, job_high);
  Job job = Job(address);
  const uint which = gl_WorkGroupID.y;
  const uint words = job.regions[which].words;
  const uint stride = job.regions[which].stride_words;
  Words from = Words(job.regions[which].from);
  Words to = Words(job.regions[which].to);
  Words pairs = Words(job.pairs);

  for (uint word = gl_GlobalInvocationID.x; word < words; word += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
    const uint within = word % stride;
    const uint record = word - within;
    const bool in_handle = within < handle_words && record + handle_words <= words;
    const uint ours = in_handle ? find_pair(from, record, pairs, job.pair_count) : 0;
    to.at[word] = ours != 0 ? pairs.at[ours + within] : from.at[word];
  }
}
