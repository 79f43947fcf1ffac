#include "spirv/annotations.h"

namespace gpuwhy::spirv {
namespace {

void decorate(Annotation& target, spv::Decoration decoration, uint32_t value) {
  switch (decoration) {
    case spv::Decoration::DescriptorSet: target.set = value; break;
    case spv::Decoration::Binding: target.binding = value; break;
    case spv::Decoration::Location: target.location = value; break;
    case spv::Decoration::Offset: target.offset = value; break;
    case spv::Decoration::ArrayStride: target.array_stride = value; break;
    case spv::Decoration::MatrixStride: target.matrix_stride = value; break;
    case spv::Decoration::SpecId: target.spec_id = value; break;
    case spv::Decoration::RowMajor: target.row_major = true; break;
    case spv::Decoration::NonReadable: target.non_readable = true; break;
    case spv::Decoration::BufferBlock: target.buffer_block = true; break;
    case spv::Decoration::NonWritable: target.non_writable = true; break;
    default: break;
  }
}

void apply_group(Annotation& target, const Annotation& group) {
  if (group.set) target.set = group.set;
  if (group.binding) target.binding = group.binding;
  if (group.location) target.location = group.location;
  if (group.offset) target.offset = group.offset;
  if (group.array_stride) target.array_stride = group.array_stride;
  if (group.matrix_stride) target.matrix_stride = group.matrix_stride;
  target.row_major |= group.row_major;
  target.non_readable |= group.non_readable;
  target.buffer_block |= group.buffer_block;
  target.non_writable |= group.non_writable;
}

}  // namespace

Annotations::Annotations(const Binary& binary) {
  for (const Instruction& instruction : binary.instructions()) {
    const Id id = instruction[0];
    switch (instruction.op) {
      case spv::Op::OpName: annotations_[{id, whole}].name = instruction.string_at(1); break;
      case spv::Op::OpMemberName: annotations_[{id, instruction[1]}].name = instruction.string_at(2); break;
      case spv::Op::OpDecorate:
        decorate(annotations_[{id, whole}], instruction.as<spv::Decoration>(1), instruction[2]);
        if (instruction.as<spv::Decoration>(1) == spv::Decoration::BuiltIn &&
            instruction.as<spv::BuiltIn>(2) == spv::BuiltIn::WorkgroupSize)
          workgroup_size_ = id;
        break;
      case spv::Op::OpMemberDecorate:
        decorate(annotations_[{id, instruction[1]}], instruction.as<spv::Decoration>(2), instruction[3]);
        break;
      case spv::Op::OpGroupDecorate:
        for (const Id target : instruction.from(1)) apply_group(annotations_[{target, whole}], of(id));
        break;
      case spv::Op::OpGroupMemberDecorate:
        for (size_t at = 1; at + 1 < instruction.operands.size(); at += 2)
          apply_group(annotations_[{instruction[at], instruction[at + 1]}], of(id));
        break;
      default: break;
    }
  }
}

Annotation Annotations::of_member(Id structure, uint32_t member) const {
  const auto found = annotations_.find({structure, member});
  return found == annotations_.end() ? Annotation{} : found->second;
}

}  // namespace gpuwhy::spirv
