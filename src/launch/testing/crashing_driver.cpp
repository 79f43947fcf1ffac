// A driver that takes down whatever loads it.

#include <cstdlib>

[[gnu::constructor]] static void crash() {
  std::abort();
}
