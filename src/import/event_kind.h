#pragma once

#include "capture/model.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::import {

capture::Kind kind_of(vulkan::Call call);

}  // namespace gpuwhy::import
