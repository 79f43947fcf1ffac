#include "launch/control_file.h"

#include <sys/mman.h>

#include <cerrno>

namespace gpuwhy::launch {

void UnmapControl::operator()(journal::Control* control) const {
  ::munmap(control, sizeof(*control));
}

Result<MappedControl> create_control(const Path& folder, const journal::Trigger& trigger) {
  // Written, not merely sized: a store to a hole in a file on a full disk raises SIGBUS.
  TRY(TRY(File::create(folder / journal::control_file_name)).append(Bytes(sizeof(journal::Control))));
  MappedControl control = TRY(open_control(folder));
  control->version = journal::Control::current_version;
  control->trigger = trigger;
  return control;
}

Result<MappedControl> open_control(const Path& folder) {
  const Path path = folder / journal::control_file_name;
  const File file = TRY(File::open_for_update(path));
  void* memory = ::mmap(nullptr, sizeof(journal::Control), PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (memory == MAP_FAILED) return write_failure(path, errno);
  return MappedControl(static_cast<journal::Control*>(memory));
}

}  // namespace gpuwhy::launch
