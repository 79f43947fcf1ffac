#pragma once

#include <memory>

#include "base/file.h"
#include "journal/control.h"

namespace gpuwhy::launch {

struct UnmapControl {
  void operator()(journal::Control* control) const;
};

// The control file of a folder, mapped so that every process sees the same bytes.
using MappedControl = std::unique_ptr<journal::Control, UnmapControl>;

Result<MappedControl> create_control(const Path& folder, const journal::Trigger& trigger);
Result<MappedControl> open_control(const Path& folder);

}  // namespace gpuwhy::launch
