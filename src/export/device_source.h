#pragma once

#include "export/addresses.h"

namespace gpuwhy::repro {

// The statements that open a device with the program's extensions and features, but for those of presenting.
Result<void> write_device(const replay::Setup& setup, const Addresses& addresses, Sources& sources);

}  // namespace gpuwhy::repro
