#version 450
// Each workgroup sums its values through shared memory, and each thread takes a ticket.

layout(local_size_x = 16) in;
layout(binding = 0) buffer Numbers {
  uint next_ticket;
  uint values[64];
  uint sums[4];
  uint tickets[64];
} numbers;

shared uint partial[16];

void main() {
  uint own = gl_LocalInvocationID.x;
  partial[own] = numbers.values[gl_GlobalInvocationID.x];
  for (uint reach = 8; reach > 0; reach /= 2) {
    barrier();
    if (own < reach) partial[own] += partial[own + reach];
  }
  if (own == 0) numbers.sums[gl_WorkGroupID.x] = partial[0];  // the sum
  if (own == 1) numbers.tickets[gl_WorkGroupID.x] = atomicAdd(numbers.next_ticket, 1);
  if (own == 2) numbers.values[gl_GlobalInvocationID.x] += 1000;
}
