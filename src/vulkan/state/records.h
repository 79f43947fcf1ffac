#pragma once

// What the layer tells the importer. A record is its type's number in one byte, then its fields. Captures store some of
// them, so neither a number nor the fields that go with it may change.

#include <tuple>

#include "base/result.h"
#include "base/wire.h"
#include "vulkan/state/image.h"

namespace gpuwhy::vulkan::record {

enum class Type : uint8_t {
  header = 1,
  note = 2,
  begin = 3,
  end = 4,
  call = 5,
  queue = 6,
  name = 7,
  retired = 8,
  layouts = 9,
  linear_layouts = 10,
  address = 11,
  query_result = 12,
  open_label = 13,
  initial_memory = 14,
  initial_texels = 15,
  host_write = 16,
  host_texels = 17,
  recording = 18,
  execute = 19,
  frame_end = 20,
  produced_texels = 21,
  buffer_hashes = 22,
  image_hashes = 23,
  callstacks = 24,
  modules = 25,
  structure_address = 26,
  group_handles = 27,
  initial_structure = 28,
  footprint = 29,
  shared_memory = 30,
  host_wait = 31,
  layer_message = 32,
};

#define GPUWHY_FIELDS(...)            \
  auto fields() {                     \
    return std::tie(__VA_ARGS__);     \
  }                                   \
  [[nodiscard]] auto fields() const { \
    return std::tie(__VA_ARGS__);     \
  }

struct Header {
  static constexpr Type type = Type::header;
  std::string program;
  std::string device;
  std::string driver;
  uint32_t vendor_id = 0;
  uint32_t device_id = 0;
  uint32_t api_version = 0;  // that the program uses: the lower of its instance's and the device's
  bool counts_submits = false;
  uint64_t first = 0;  // the number of the first frame or submit
  std::vector<std::string> hidden_extensions;
  GPUWHY_FIELDS(program, device, driver, vendor_id, device_id, api_version, counts_submits, first, hidden_extensions)
};

// Something that the capture lacks.
struct Note {
  static constexpr Type type = Type::note;
  std::string text;
  bool prevents_replay = false;
  GPUWHY_FIELDS(text, prevents_replay)
};

// What comes before Begin is the state at the start; what comes after it happened in the captured frames.
template <Type Which>
struct Mark {
  static constexpr Type type = Which;
  GPUWHY_FIELDS()
};
using Begin = Mark<Type::begin>;
using End = Mark<Type::end>;

struct EncodedCall {
  static constexpr Type type = Type::call;
  ByteView bytes;
  GPUWHY_FIELDS(bytes)
};

struct Queue {
  static constexpr Type type = Type::queue;
  ObjectId id{};
  uint32_t family = 0;
  uint32_t index = 0;
  GPUWHY_FIELDS(id, family, index)
};

struct Name {
  static constexpr Type type = Type::name;
  ObjectId object{};
  std::string text;
  GPUWHY_FIELDS(object, text)
};

// Destroyed before the capture, but needed by something that was not.
struct Retired {
  static constexpr Type type = Type::retired;
  ObjectId object{};
  GPUWHY_FIELDS(object)
};

struct Layouts {
  static constexpr Type type = Type::layouts;
  ObjectId image{};
  std::vector<VkImageLayout> layouts;
  GPUWHY_FIELDS(image, layouts)
};

struct LinearLayouts {
  static constexpr Type type = Type::linear_layouts;
  ObjectId image{};
  std::vector<LinearLayout> layouts;
  GPUWHY_FIELDS(image, layouts)
};

struct Footprint {
  static constexpr Type type = Type::footprint;
  ObjectId image{};
  uint64_t size = 0;
  bool displaced = false;  // at the start, so the capture has no texels for it
  GPUWHY_FIELDS(image, size, displaced)
};

// Two allocations with the same bytes: the program exported `origin` and imported it again.
struct SharedMemory {
  static constexpr Type type = Type::shared_memory;
  ObjectId memory{};
  ObjectId origin{};
  GPUWHY_FIELDS(memory, origin)
};

struct Address {
  static constexpr Type type = Type::address;
  ObjectId buffer{};
  uint64_t address = 0;
  // For drivers that can give an address again. That of the memory is 0 on all others.
  uint64_t opaque_of_buffer = 0;
  uint64_t opaque_of_memory = 0;
  GPUWHY_FIELDS(buffer, address, opaque_of_buffer, opaque_of_memory)
};

struct StructureAddress {
  static constexpr Type type = Type::structure_address;
  ObjectId structure{};
  uint64_t address = 0;
  GPUWHY_FIELDS(structure, address)
};

// What the program was told to put in its binding tables for one shader group of a ray-tracing pipeline.
struct GroupHandle {
  static constexpr Type type = Type::group_handles;
  static constexpr size_t bytes = 32;  // on every device
  ObjectId pipeline{};
  uint32_t group = 0;
  ByteView handle;
  GPUWHY_FIELDS(pipeline, group, handle)
};

struct QueryResult {
  static constexpr Type type = Type::query_result;
  ObjectId pool{};
  uint32_t query = 0;
  std::vector<uint64_t> values;
  GPUWHY_FIELDS(pool, query, values)
};

// A marker that was begun before the capture and has not ended.
struct OpenLabel {
  static constexpr Type type = Type::open_label;
  ObjectId queue{};
  bool of_queue = false;
  std::string name;
  GPUWHY_FIELDS(queue, of_queue, name)
};

struct InitialMemory {
  static constexpr Type type = Type::initial_memory;
  ObjectId memory{};
  uint64_t offset = 0;
  uint64_t size = 0;
  ByteView bytes;  // empty if all are zero
  GPUWHY_FIELDS(memory, offset, size, bytes)
};

// A piece of an acceleration structure as the driver serialises it. The pieces come in order.
struct InitialStructure {
  static constexpr Type type = Type::initial_structure;
  ObjectId structure{};
  uint64_t offset = 0;
  uint64_t whole_size = 0;
  ByteView bytes;
  GPUWHY_FIELDS(structure, offset, whole_size, bytes)
};

template <Type Which>
struct Texels {
  static constexpr Type type = Which;
  ObjectId image{};
  ImageBox box;
  ByteView bytes;
  GPUWHY_FIELDS(image, box, bytes)
};
using InitialTexels = Texels<Type::initial_texels>;
using HostTexels = Texels<Type::host_texels>;          // a host image copy
using ProducedTexels = Texels<Type::produced_texels>;  // of the next FrameEnd's image

struct HostWrite {
  static constexpr Type type = Type::host_write;
  struct Run {
    uint64_t offset = 0;
    ByteView bytes;
    GPUWHY_FIELDS(offset, bytes)
  };
  ObjectId memory{};
  bool found = false;  // not seen to change: this is what a newly bound resource held
  std::vector<Run> runs;
  GPUWHY_FIELDS(memory, found, runs)
};

// The commands that a command buffer holds from now on.
struct Recording {
  static constexpr Type type = Type::recording;
  ObjectId command_buffer{};
  ByteView calls;
  GPUWHY_FIELDS(command_buffer, calls)
};

// Where the program recorded the commands of the Recording before this.
struct Callstacks {
  static constexpr Type type = Type::callstacks;
  ObjectId command_buffer{};
  ByteView stacks;
  GPUWHY_FIELDS(command_buffer, stacks)
};

// One batch of a submit. Batches are journalled in an order in which they can run.
struct Execute {
  static constexpr Type type = Type::execute;
  ObjectId queue{};
  uint64_t submit = 0;  // which of the capture's submit calls it belongs to, from 0
  std::vector<ObjectId> command_buffers;
  GPUWHY_FIELDS(queue, submit, command_buffers)
};

struct FrameEnd {
  static constexpr Type type = Type::frame_end;
  std::optional<uint64_t> number;  // none where submits were counted
  ObjectId image{};
  uint32_t mip = 0;
  uint32_t layer = 0;
  GPUWHY_FIELDS(number, image, mip, layer)
};

// What the captured frames wrote, as it was at their end. `hashes` is the result of block_hashes.
struct BufferHashes {
  static constexpr Type type = Type::buffer_hashes;
  ObjectId buffer{};
  uint64_t offset = 0;
  uint64_t size = 0;
  ByteView hashes;
  GPUWHY_FIELDS(buffer, offset, size, hashes)
};
using ImageHashes = Texels<Type::image_hashes>;

// One 8-byte hash for each 4 KiB, so that one undefined part of a resource does not excuse the rest.
inline constexpr uint64_t hashed_block_bytes = 4096;
Bytes block_hashes(ByteView bytes);

template <class T>
void put(WireWriter& out, const T& value) {
  if constexpr (requires { value.fields(); }) {
    std::apply([&](const auto&... field) { (put(out, field), ...); }, value.fields());
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    out.number(static_cast<uint64_t>(value));
  } else if constexpr (std::is_same_v<T, ByteView>) {
    out.sized(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.sized(text_bytes(value));
  } else if constexpr (std::is_same_v<T, std::optional<uint64_t>>) {
    out.number(value ? *value + 1 : 0);
  } else if constexpr (std::ranges::range<T>) {
    out.number(value.size());
    for (const auto& element : value) put(out, element);
  } else {
    out.raw(bytes_of(value));
  }
}

template <class T>
void get(WireReader& in, T& value) {
  if constexpr (requires { value.fields(); }) {
    std::apply([&](auto&... field) { (get(in, field), ...); }, value.fields());
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    value = static_cast<T>(in.number());
  } else if constexpr (std::is_same_v<T, ByteView>) {
    value = in.sized();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = as_text(in.sized());
  } else if constexpr (std::is_same_v<T, std::optional<uint64_t>>) {
    if (const uint64_t stored = in.number()) value = stored - 1;
  } else if constexpr (std::ranges::range<T>) {
    for (uint64_t left = in.number(); left > 0 && !in.failed(); --left) get(in, value.emplace_back());
  } else {
    in.raw(&value, sizeof value);
  }
}

template <class Record>
void write(WireWriter& out, const Record& record) {
  out.raw(bytes_of(Record::type));
  put(out, record);
}

inline Type type_of(ByteView record) {
  return record.empty() ? Type{} : Type{record.front()};
}

std::unexpected<Error> damaged(Type type);

// Its byte views point into `bytes`.
template <class Record>
Result<Record> read(ByteView bytes) {
  if (type_of(bytes) != Record::type) return damaged(Record::type);
  WireReader in(bytes.subspan(1));
  Record record;
  get(in, record);
  if (in.failed()) return damaged(Record::type);
  return record;
}

}  // namespace gpuwhy::vulkan::record
