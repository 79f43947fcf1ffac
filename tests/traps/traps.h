// The scenes, by file. The comment above each definition gives its values; stage.h says what they all share.
#pragma once

#include <cstdint>

namespace traps {

// commands.cpp
void indirect(uint32_t frames);
void queries(uint32_t frames);
void rerecord(uint32_t frames);
void secondaries(uint32_t frames);
void stride(uint32_t frames);
void timestamp(uint32_t frames);

// images.cpp
void families(uint32_t frames);
void foreign(uint32_t frames);
void layouts(uint32_t frames);
void owners(uint32_t frames);
void transient(uint32_t frames);

// memory.cpp
void alias_buffer(uint32_t frames);
void alias_linear(uint32_t frames);
void alias_successor(uint32_t frames);
void alias_twins(uint32_t frames);
void aliases(uint32_t frames);
void flush_once(uint32_t frames);
void mapped_linear(uint32_t frames);
void mapped_tiled(uint32_t frames);
void noncoherent(uint32_t frames);

// objects.cpp
void descriptors(uint32_t frames);
void garbage(uint32_t frames);
void garbage_parts(uint32_t frames);
void handles(uint32_t frames);
void pools(uint32_t frames);

// passes.cpp
void fragments(uint32_t frames);
void read_only(uint32_t frames);
void rebind(uint32_t frames);
void remap(uint32_t frames);
void resolve(uint32_t frames);
void undefined(uint32_t frames);

// process.cpp
void child(uint32_t frames);
void devices(uint32_t frames);
void hidden(uint32_t frames);
void misuse(uint32_t frames);
void threads(uint32_t frames);

// waits.cpp
void late_event(uint32_t frames);
void late_signal(uint32_t frames);
void order(uint32_t frames);
void polling(uint32_t frames);

}  // namespace traps
