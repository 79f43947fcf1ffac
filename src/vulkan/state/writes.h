#pragma once

#include "vulkan/state/execution.h"

namespace gpuwhy::vulkan {

class WriteListener {
 public:
  virtual ~WriteListener() = default;
  virtual void buffer_written(Buffer& buffer, ByteRange range) = 0;
  virtual void image_written(Image& image, const VkImageSubresourceRange& range) = 0;
};

// Reports what a command may write, once `execution` has applied it. It errs towards too much: the beginning of a pass
// stands for all its draws, and binding a storage descriptor for all that use it. Scratch space runs to the end of its
// buffer. What shaders write through device addresses cannot be seen here.
void report_writes(CallRef call, const Graph& graph, const Execution& execution, WriteListener& listener);

}  // namespace gpuwhy::vulkan
