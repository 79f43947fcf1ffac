#pragma once

// How a capture begins, goes on and ends. Unless they say so, none of these may be called with a lock held.

#include "layer/device.h"

namespace gpuwhy::layer {

// Gives whether the device is now being captured. It is not while a submit waits for a signal that is yet to come.
bool begin_capture(Device& device, const Span& span);

// Before a submit, which has this number: begins the next of a series of captures, if the last has been dropped.
void roll_capture(Device& device, uint64_t submit);

// Runs `work` if the device is being captured, with the device and the queue that we borrow both locked. Then ends the
// capture if it is complete or has failed. Gives false if that queue is stuck behind a wait that is not yet signalled.
bool with_borrowed_queue(Device& device, const std::function<void(Capturer&)>& work);

// Counts a frame, whose final image this is. It may be none.
void end_frame(Device& device, ObjectId image);

// Ends a capture that has all its submits, or has failed.
void end_if_due(Device& device);

// With the device locked, and being captured: makes what has been captured so far outlive the program.
void preserve(Device& device);

}  // namespace gpuwhy::layer
