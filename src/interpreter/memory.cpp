// Pointers, loads, stores and atomics. Stores to buffers are kept here, over what the host has.

#include "interpreter/machine.h"

namespace gpuwhy::interpreter {
namespace {

using spv::StorageClass;
using Kind = Type::Kind;

constexpr uint64_t nowhere = uint64_t{1} << 62;  // the offset of a pointer whose index was out of range
constexpr uint64_t most_push_constants = 1 << 16;
constexpr uint64_t most_shared_bytes = 1 << 20;
constexpr size_t most_words = 1 << 21;
constexpr size_t most_scalars_noted = 4096;
constexpr size_t most_addresses = 1 << 16;

constexpr const char* read_outside = "is read out of bounds";
constexpr const char* read_unwritten = "is read before it is written";
constexpr const char* not_known = "has contents that are not known";
constexpr const char* no_barrier = "is used by two threads with no barrier between them";

uint32_t bytes_in(const Type& type) {
  return type.bits / 8;
}

// Goes from a vector, matrix or array to one element, and gives the bytes between elements.
uint64_t step_into(const Type& type, Layout& layout) {
  if (type.kind == Kind::array) return type.stride;
  if (type.kind == Kind::vector) return layout.component_stride != 0 ? layout.component_stride : bytes_in(type);
  if (!layout.row_major) return layout.matrix_stride != 0 ? layout.matrix_stride : type.element->cells * bytes_in(type);
  layout.component_stride = layout.matrix_stride;
  return bytes_in(type);
}

// Calls `visit` with each scalar's type, offset and cell.
template <class Visit>
void each_scalar(const Type& type, Layout layout, uint64_t offset, uint64_t cell, const Visit& visit) {
  if (type.kind == Kind::structure) {
    for (const Member& member : type.members)
      each_scalar(*member.type, member.decorations.layout, offset + member.decorations.offset, cell + member.first_cell,
                  visit);
  } else if (type.has_elements()) {
    const uint64_t stride = step_into(type, layout);
    for (uint64_t i = 0; i < type.count; ++i)
      each_scalar(*type.element, layout, offset + i * stride, cell + i * type.element->cells, visit);
  } else {
    visit(type, offset, cell);
  }
}

bool fits(const BufferRange& range, uint64_t offset, uint64_t size) {
  return offset <= range.size && size <= range.size - offset;
}

void load_handles(const Type& type, Cell handle, std::span<Cell> into) {
  if (type.kind != Kind::array) return std::ranges::fill(into, handle), void();
  const uint32_t each = type.element->cells;
  for (uint64_t i = 0; (i + 1) * each <= into.size(); ++i) {
    Cell element = handle;
    element.bits = ((handle.bits >> 32) * type.count + i) << 32 | (handle.bits & low_bits(32));
    load_handles(*type.element, element, into.subspan(i * each, each));
  }
}

Offset texel_pointed_to(const Operand& pointer) {
  return {static_cast<int64_t>(pointer[1].bits), static_cast<int64_t>(pointer[2].bits),
          static_cast<int64_t>(pointer[3].bits)};
}

}  // namespace

void Machine::access_chain(Lane& lane, const Code& code) {
  const Operand base = operand(lane, code[0]);
  const bool is_address = base.type->is_address();
  const Variable& variable = module_.variable(is_address ? 0 : base[0].bits);
  const bool in_bytes = is_address || variable.laid_out;
  const Type* type = &module_.pointee(code[0]);
  Layout layout = module_[code[0]].path.layout;
  Cell handle = base[0];
  Cell offset = base[is_address ? 0 : 1];

  size_t at = 1;
  if (code.op == Op::OpPtrAccessChain || code.op == Op::OpInBoundsPtrAccessChain) {
    const Operand index = operand(lane, code[at++]);
    offset.bits += static_cast<uint64_t>(index.sint()) * (in_bytes ? base.type->stride : type->cells);
    offset.source = join(offset.source, index[0].source);
  }
  for (; at < code.arguments.size(); ++at) {
    const Operand given = operand(lane, code[at]);
    const auto index = static_cast<uint64_t>(given.sint());
    if (index < type->members.size()) {
      const Member& member = type->members[index];
      offset.bits += in_bytes ? member.decorations.offset : member.first_cell;
      layout = member.decorations.layout;
      type = member.type;
      continue;
    }
    if (!type->has_elements()) break;
    if (type->of_descriptors && variable.is_bound()) {
      handle.bits = ((handle.bits >> 32) * type->count + index) << 32 | (handle.bits & low_bits(32));
      handle.source = join(handle.source, given[0].source);
      if (type->count != 0 && index >= type->count)
        handle.source = join(handle.source, provenance_.doubt(code, undefined, "has no such element", variable.id));
    } else {
      // As on a device, an index may run past its array into the rest of a buffer.
      offset.bits = in_bytes              ? offset.bits + index * step_into(*type, layout)
                    : index < type->count ? offset.bits + index * type->element->cells
                                          : nowhere;
      offset.source = join(offset.source, given[0].source);
    }
    type = type->element;
  }
  const std::span<Cell> out = result(lane, code);
  out.front() = handle;
  out.back() = offset;
}

std::optional<BufferRange> Machine::range_at(uint64_t address) {
  if (auto known = addresses_.upper_bound(address); known != addresses_.begin()) {
    const auto& [start, range] = *--known;
    const uint64_t further = address - start;
    if (further == 0) return range;
    if (range && further < range->size)
      return BufferRange{.buffer = range->buffer, .offset = range->offset + further, .size = range->size - further};
  }
  if (addresses_.size() >= most_addresses) addresses_.clear();
  return addresses_[address] = ask(host_.addressed_buffer(address));
}

Machine::Region Machine::region_of(const Lane& lane, Id pointer) {
  const Operand cells = operand(lane, pointer);
  if (cells.type->is_address())
    return {.from = Read::From::address,
            .range = range_at(cells.uint()),
            .address = cells.uint(),
            .pointer = pointer,
            .subject = pointer};

  const Variable& variable = module_.variable(cells[0].bits);
  Region region{.offset = cells[1].bits, .pointer = pointer, .subject = variable.id};
  if (variable.storage == StorageClass::PushConstant) {
    region.from = Read::From::push_constants;
    region.range = BufferRange{.size = most_push_constants};
  } else if (variable.storage == StorageClass::Workgroup) {
    region.shared = true;
    region.range = BufferRange{.size = most_shared_bytes};
  } else {
    region.descriptor = descriptor_of(variable, cells[0].bits);
    const auto [found, is_new] = buffers_.try_emplace(region.descriptor);
    if (is_new) found->second = ask(host_.bound_buffer(region.descriptor));
    region.range = found->second;
  }
  return region;
}

void Machine::load(Lane& lane, const Code& code, Id pointer, std::span<Cell> into) {
  const Operand at = operand(lane, pointer);
  const Type& type = module_.pointee(pointer);
  if (type.cells != into.size()) return stop(spirv::damaged("a load and its pointer differ in type"));
  const Variable& variable = module_.variable(at.type->is_address() ? 0 : at[0].bits);
  const uint64_t first = at[1].bits;

  if (at.type->storage == StorageClass::Image) {
    fetch(lane, code, image_of(at[0]), texel_pointed_to(at), 0, static_cast<int64_t>(at[4].bits), type, into);
  } else if (at.type->is_address() || variable.laid_out) {
    load_laid_out(lane, code, region_of(lane, pointer), type, module_[pointer].path.layout, {}, into);
  } else if (variable.storage == StorageClass::UniformConstant) {
    return load_handles(type, at[0], into);
  } else if (!variable.holds(first, into.size())) {
    std::ranges::fill(into, Cell{.source = provenance_.doubt(code, undefined, read_outside, variable.id)});
  } else if (variable.storage == StorageClass::Input) {
    load_input(lane, code, pointer, {}, into);
  } else {
    if (variable.is_in_lane()) {
      for (size_t i = 0; i < into.size(); ++i) into[i] = lane.cells[variable.slot + first + i];
    } else if (variable.storage == StorageClass::Workgroup) {
      load_shared(lane, code, variable, first, into);
    } else {
      return refuse(code);
    }
    Source unwritten = 0;
    for (Cell& cell : into) {
      if (cell.source != never_written) continue;
      if (unwritten == 0) unwritten = provenance_.doubt(code, undefined, read_unwritten, variable.id);
      cell.source = unwritten;
    }
  }
  taint(into, choice(at));
}

void Machine::load_laid_out(Lane& lane, const Code& code, const Region& region, const Type& type, Layout layout,
                            const std::string& members, std::span<Cell> into) {
  // Each member is a read of its own, since a shader that copies a whole block may use little of it.
  if (type.kind == Kind::structure) {
    for (const Member& member : type.members) {
      Region part = region;
      part.offset += member.decorations.offset;
      load_laid_out(lane, code, part, *member.type, member.decorations.layout, members + "." + member.name,
                    into.subspan(member.first_cell, member.type->cells));
    }
    return;
  }

  const BufferRange range = region.range.value_or(BufferRange{});
  Read read{.from = region.from,
            .name = members,
            .descriptor = region.descriptor,
            .buffer = range.buffer,
            .offset = range.offset + region.offset,
            .address = region.from == Read::From::address ? region.address + region.offset : 0};
  const bool pushed = region.from == Read::From::push_constants;
  bool from_host = false;
  extra_work_ += into.size();
  each_scalar(type, layout, region.offset, 0, [&](const Type& scalar, uint64_t offset, uint64_t index) {
    const uint32_t size = bytes_in(scalar);
    Cell& cell = into[index] = {};
    read.size = std::max(read.size, offset + size - region.offset);
    if (region.range && !fits(range, offset, size)) {
      from_host = read.out_of_bounds = true;
      if (range.size != 0) cell.source = provenance_.doubt(code, undefined, read_outside, region.subject);
      return;
    }

    std::array<uint8_t, 8> stored{};
    uint64_t stored_mask = 0;
    const Word* word = nullptr;
    for (uint32_t i = 0; i < size && region.range && !pushed && !words_.empty(); ++i) {
      const uint64_t byte = range.offset + offset + i;
      if (i == 0 || byte % 4 == 0) {
        const auto found = words_.find({region.shared, range.buffer, byte / 4});
        word = found != words_.end() ? &found->second : nullptr;
      }
      if (word == nullptr || (word->written >> byte % 4 & 1) == 0) continue;
      stored[i] = word->bytes[byte % 4];
      stored_mask |= uint64_t{0xff} << 8 * i;
      cell.source = join(cell.source, word->source);
      cell.origin = word->origin;
    }

    if (stored_mask != low_bits(scalar.bits) && region.shared) {
      if (!module_.shared_starts_zero)
        cell.source = join(cell.source, provenance_.doubt(code, undefined, read_unwritten, region.subject));
    } else if (stored_mask != low_bits(scalar.bits)) {
      from_host = true;
      std::array<uint8_t, 8> bytes{};
      const std::span<uint8_t> wanted = std::span(bytes).first(size);
      if (region.range && ask(pushed ? host_.read_push_constants(offset, wanted)
                                     : host_.read_buffer(range.buffer, range.offset + offset, wanted))) {
        cell.bits = gpuwhy::load<uint64_t>(bytes.data()) & ~stored_mask;
      } else {
        read.missing = true;
        cell.source = join(cell.source, provenance_.doubt(code, missing, not_known, region.subject));
      }
    }
    cell.bits |= gpuwhy::load<uint64_t>(stored.data());
    if (scalar.number == Number::boolean) cell.bits = cell.bits != 0;
  });
  if (region.shared) return;

  Source source = 0;
  if (from_host) {
    const Key key{code.index, read.buffer, read.offset, region.range ? 0 : read.address + read.descriptor.element};
    source = note_read(lane, code, key, std::move(read), region.pointer, type, into);
  }
  find_origin(lane, code, type, into, source);
  taint(into, source);
}

void Machine::store(Lane& lane, const Code& code, Id pointer, const Operand& value) {
  const Operand at = operand(lane, pointer);
  const Variable& variable = module_.variable(at.type->is_address() ? 0 : at[0].bits);
  const uint64_t first = at[1].bits;
  if (value.size != value.type->cells) return stop(spirv::damaged("a value is stored that is not defined"));
  Source control = join(lane.control, choice(at));
  if (provenance_.doubts(control) != 0) lane.doubted = join(lane.doubted, control);
  extra_work_ += value.size / 16;

  if (at.type->storage == StorageClass::Image) {
    return write_texel(lane, code, image_of(at[0]), texel_pointed_to(at), static_cast<int64_t>(at[4].bits), value,
                       control);
  }
  if (at.type->is_address() || variable.laid_out) {
    if (lane.helper) return;
    store_laid_out(lane, code, region_of(lane, pointer), value, join(control, lane.doubted));
  } else if (!variable.holds(first, value.size)) {
    lane.doubted = join(lane.doubted, provenance_.doubt(code, undefined, "is written out of bounds", variable.id));
  } else if (variable.is_in_lane()) {
    const std::span<Cell> cells = std::span(lane.cells).subspan(variable.slot + first, value.size);
    copy_cells(value, cells);
    taint(cells, control);
    if (lane.chosen) find_origin(lane, code, *value.type, cells);
    if (lane.chosen && variable.storage == StorageClass::Output)
      for (size_t i = 0; i < cells.size(); ++i) output_stores_[variable.slot + first + i] = {instructions_, &code};
  } else if (variable.storage == StorageClass::Workgroup) {
    store_shared(lane, code, variable, first, value, join(control, lane.doubted));
  } else {
    return refuse(code);
  }
  if (tracing(lane)) show_stored(lane, pointer, value);
}

void Machine::store_laid_out(Lane& lane, const Code& code, const Region& region, const Operand& value, Source control) {
  const BufferRange range = region.range.value_or(BufferRange{});
  const Layout layout = module_[region.pointer].path.layout;
  if (!region.range) control = join(control, provenance_.doubt(code, missing, not_known, region.subject));
  uint32_t noted = 0;
  if (!region.shared) {
    Store store{.to = region.from == Read::From::address ? Store::To::address : Store::To::buffer,
                .descriptor = region.descriptor,
                .buffer = range.buffer,
                .offset = range.offset + region.offset,
                .address = region.address};
    if (lane.chosen && stores_.size() < invocation_.most_stores) {
      store.name = Spelling::of(module_, region.pointer, lane.cells.data()).text();
      each_scalar(*value.type, layout, region.offset, 0, [&](const Type& scalar, uint64_t offset, uint64_t index) {
        if (!fits(range, offset, bytes_in(scalar))) {
          store.out_of_bounds = region.range.has_value();
        } else if (store.scalars.size() < most_scalars_noted) {
          store.scalars.push_back({range.offset + offset, bytes_in(scalar), value[index].bits, scalar.number});
        }
      });
    }
    noted = note_store(lane, code, std::move(store), value, control);
  }

  extra_work_ += value.size;
  each_scalar(*value.type, layout, region.offset, 0, [&](const Type& scalar, uint64_t offset, uint64_t index) {
    const uint32_t size = bytes_in(scalar);
    if (!fits(range, offset, size)) return;
    const Cell cell = value[index];
    Word* word = nullptr;
    for (uint32_t i = 0; i < size; ++i) {
      const uint64_t byte = range.offset + offset + i;
      if (i == 0 || byte % 4 == 0) {
        word = &words_[{region.shared, range.buffer, byte / 4}];
        word->source = join(size < 4 ? word->source : 0, join(cell.source, control));
        word->origin = cell.origin;
      }
      word->bytes[byte % 4] = cell.bits >> 8 * i;
      word->written |= 1 << byte % 4;
      const uint32_t before = std::exchange(word->stores[byte % 4], noted);
      if (before != 0 && before != noted) stores_[before - 1].store.overwritten = true;
    }
  });
  if (words_.size() > most_words)
    stop(fail("the shader stores more than {} MiB, which is the interpreter's limit; check what bounds its loops",
              most_words * 4 >> 20));
}

bool Machine::races(const Touch& earlier, const Touch& now) const {
  if (earlier.position == now.position || earlier.clock < barrier_clock_ || (earlier.atomic && now.atomic))
    return false;
  return earlier.position / subgroup_size_ != now.position / subgroup_size_ || earlier.clock == now.clock;
}

void Machine::load_shared(const Lane& lane, const Code& code, const Variable& variable, uint64_t first,
                          std::span<Cell> into) {
  const Touch now{.position = lane.position, .clock = clock_, .atomic = is_atomic(code.op)};
  for (size_t i = 0; i < into.size(); ++i) {
    SharedCell& shared = shared_[variable.slot + first + i];
    into[i] = shared.cell;
    if (races(shared.written, now))
      into[i].source = join(into[i].source, provenance_.doubt(code, scheduled, no_barrier, variable.id));
    // An earlier reader that this lane's store would race with is worth more than this lane.
    if (!races(shared.read, now)) shared.read = now;
  }
}

void Machine::store_shared(const Lane& lane, const Code& code, const Variable& variable, uint64_t first,
                           const Operand& value, Source control) {
  const Touch now{.position = lane.position, .clock = clock_, .atomic = is_atomic(code.op)};
  for (size_t i = 0; i < value.size; ++i) {
    SharedCell& shared = shared_[variable.slot + first + i];
    Cell cell = value[i];
    cell.source = join(cell.source, control);
    if (cell.bits != shared.cell.bits) {
      if (races(shared.written, now))
        cell.source = join(cell.source, provenance_.doubt(code, scheduled, no_barrier, variable.id));
      // The reader has gone on with the old value, so every result is in doubt.
      if (races(shared.read, now)) raced_ = join(raced_, provenance_.doubt(code, scheduled, no_barrier, variable.id));
    }
    shared.cell = cell;
    shared.written = now;
  }
}

void Machine::atomic(Lane& lane, const Code& code) {
  const Op op = code.op;
  const Type& type = module_.pointee(code[0]);
  if (type.kind != Kind::scalar && type.kind != Kind::vector) return refuse(code);
  if (op == Op::OpAtomicStore) return store(lane, code, code[0], operand(lane, code[3]));

  const std::span<Cell> old = result(lane, code);
  load(lane, code, code[0], old);
  if (error_) return;

  constexpr const char* order_unknown = "an atomic's result depends on the order in which invocations run";
  const auto is_one = [](const std::array<uint32_t, 3>& size) { return size == std::array<uint32_t, 3>{1, 1, 1}; };
  const bool all_run = module_.stage == Stage::compute &&
                       (is_one(invocation_.workgroups) || module_[code[0]].type->storage == StorageClass::Workgroup);
  const Source order =
      all_run && is_one(module_.workgroup_size) ? 0 : provenance_.doubt(code, scheduled, order_unknown);

  const bool compares = op == Op::OpAtomicCompareExchange || op == Op::OpAtomicCompareExchangeWeak;
  if (op != Op::OpAtomicLoad && (!compares || old[0].bits == operand(lane, code[5]).uint())) {
    const Operand given = operand(lane, code[compares ? 4 : 3]);
    const bool replaces = compares || op == Op::OpAtomicExchange;
    const bool commutes = !replaces && op != Op::OpAtomicFAddEXT;  // so memory ends the same in any order
    std::vector<Cell> next(old.size());
    for (uint32_t i = 0; i < next.size(); ++i) {
      next[i].bits = replaces ? given[i].bits : combine(op, type, old[i].bits, given[i].bits);
      next[i].source = join(join(old[i].source, given[i].source), commutes && all_run ? 0 : order);
      const std::array both{Operand{.cells = old.data(), .size = type.cells, .type = &type}, given};
      if (type.is_real()) calculator_.trace_origin(code, lane.index, next[i], type.bits, both, i);
    }
    store(lane, code, code[0], {.cells = next.data(), .size = type.cells, .type = &type});
  }
  taint(old, order);
}

void Machine::array_length(Lane& lane, const Code& code) {
  const Type& block = module_.pointee(code[0]);
  if (code[1] >= block.members.size() || block.members[code[1]].type->stride == 0)
    return stop(spirv::damaged("a length is taken of what is no array"));
  const Member& member = block.members[code[1]];
  const Region region = region_of(lane, code[0]);
  Cell length{.source = choice(operand(lane, code[0]))};
  if (!region.range) {
    length.source = provenance_.doubt(code, missing, "has a size that is not known", region.subject);
  } else if (const uint64_t start = region.offset + member.decorations.offset; start < region.range->size) {
    length.bits = (region.range->size - start) / member.type->stride & low_bits(code.type->bits);
  }
  result(lane, code)[0] = length;
}

}  // namespace gpuwhy::interpreter
