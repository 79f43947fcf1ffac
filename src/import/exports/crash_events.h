#pragma once

#include "capture/export_writer.h"
#include "crash/model.h"

namespace gpuwhy::import {

// The work that was in flight, as events under a submit for each command buffer.
Result<capture::ExportContents> events_of_crash(crash::Crash crash, std::string_view shown);

}  // namespace gpuwhy::import
