#pragma once

#include "driver.h"

namespace disguise {

// The extensions that GPUWHY_DISGUISE_LOSSES adds.
std::vector<const char*> loss_extensions();
Hooks added_loss_functions();
void offer_loss_reports(void* features_chain);
bool is_loss_feature(VkStructureType tag);

void report_binding(VkDeviceMemory memory, std::span<const uint8_t> bytes, bool bound);
// Drops those after the first that loses the device. Gives false if it was lost before.
bool run_until_loss(std::vector<VkCommandBuffer>& commands);
bool is_lost();

}  // namespace disguise
