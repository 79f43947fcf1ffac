#pragma once

#include "edit/creations.h"
#include "journal/journal.h"
#include "vulkan/state/records.h"

namespace gpuwhy::trim {

// The journal of a trimmed capture, written as the layer would have.
class Draft {
 public:
  explicit Draft(journal::Writer journal) : journal_(std::move(journal)) {}

  template <class Record>
  Result<void> write(const Record& record) {
    bytes_.clear();
    vulkan::record::write(bytes_, record);
    return journal_.append(bytes_.bytes());
  }
  // One whose handles are ids.
  Result<void> write_call(vulkan::CallRef call) { return write(vulkan::record::EncodedCall{edit::encoded(call)}); }
  Result<void> copy(ByteView record) { return journal_.append(record); }
  Result<void> flush() { return journal_.flush(); }

 private:
  journal::Writer journal_;
  WireWriter bytes_;
};

}  // namespace gpuwhy::trim
