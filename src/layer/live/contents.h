#pragma once

// What a running program has, as it is between two frames. Each writes the answer's file.

#include "base/file.h"
#include "feed/questions.h"
#include "layer/device.h"

namespace gpuwhy::layer {

Result<void> write_reply(const Path& path, feed::Reply reply, ByteView bytes = {});

// With the device locked and idle, and its queues ours.
Result<void> read_buffer_now(Device& device, const feed::Question& question, const Path& answer);
Result<void> read_image_now(Device& device, const feed::Question& question, const Path& answer);

// With the device locked.
Result<void> list_objects_now(Device& device, const std::function<bool(ObjectId)>& is_ours, const Path& answer);

}  // namespace gpuwhy::layer
