#pragma once

#include <map>
#include <optional>

#include "spirv/binary.h"

namespace gpuwhy::spirv {

// The name of an id or of a structure's member, and those of its decorations that reflection needs.
struct Annotation {
  std::string_view name;
  std::optional<uint32_t> set;
  std::optional<uint32_t> binding;
  std::optional<uint32_t> location;
  std::optional<uint32_t> offset;
  std::optional<uint32_t> array_stride;
  std::optional<uint32_t> matrix_stride;
  std::optional<uint32_t> spec_id;
  bool row_major = false;
  bool non_readable = false;
  bool buffer_block = false;
  bool non_writable = false;
};

// Borrows the binary's words.
class Annotations {
 public:
  explicit Annotations(const Binary& binary);

  [[nodiscard]] Annotation of(Id id) const { return of_member(id, whole); }
  [[nodiscard]] Annotation of_member(Id structure, uint32_t member) const;
  // The constant decorated as the WorkgroupSize built-in, or 0.
  [[nodiscard]] Id workgroup_size() const { return workgroup_size_; }

 private:
  static constexpr uint32_t whole = ~0U;

  std::map<std::pair<Id, uint32_t>, Annotation> annotations_;
  Id workgroup_size_ = 0;
};

}  // namespace gpuwhy::spirv
