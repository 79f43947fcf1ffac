#include "base/fixed_mapping.h"

#include <sys/mman.h>

namespace gpuwhy {

std::shared_ptr<void> map_at(ByteRange addresses) {
  // Without MAP_FIXED the address is a wish, which is granted if it is free and never replaces anything.
  void* wanted = reinterpret_cast<void*>(addresses.begin);  // NOLINT(performance-no-int-to-ptr)
  void* got = ::mmap(wanted, addresses.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (got == MAP_FAILED) return nullptr;
  std::shared_ptr<void> mapping(got, [size = addresses.size()](void* start) { ::munmap(start, size); });
  return got == wanted ? mapping : nullptr;
}

std::shared_ptr<void> forbid(ByteRange addresses) {
  std::shared_ptr<void> mapping = map_at(addresses);
  if (mapping != nullptr) ::mprotect(mapping.get(), addresses.size(), PROT_NONE);
  return mapping;
}

}  // namespace gpuwhy
