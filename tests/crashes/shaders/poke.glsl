// Stores through a pointer, and then spins for as long as it is told to.
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Words {
  uint at[];
};
layout(push_constant) uniform Poke {
  Words words;
  uint index;
  uint spins;
};

void poke() {
  words.at[index] = 7;
  for (uint outer = 0; outer < spins; ++outer) {
    for (uint inner = 0; inner < spins; ++inner) atomicAdd(words.at[1], 1);
  }
}
