#pragma once

// When a capture begins and ends. None of these may be called with a lock held.

#include "journal/control.h"
#include "layer/device.h"

namespace gpuwhy::layer {

// `number` is that of the frame or submit that comes next.
void begin_if_due(Device& device, journal::Unit unit, uint64_t number);

// Runs `work` if the device is being captured, with the device and the queue that we borrow both locked. Then ends the
// capture if it is complete or has failed. Gives false if that queue is stuck behind a wait that is not yet signalled.
bool with_borrowed_queue(Device& device, const std::function<void(Capturer&)>& work);

// Ends a capture that has all its submits, or has failed.
void end_if_due(Device& device);

}  // namespace gpuwhy::layer
