#pragma once

// The live record of one device: a file that the recorder maps and writes, and that the watchdog reads from outside.
// It is a Header and then a heap of blocks. Only the version of gpuwhy that wrote it can read it.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

namespace gpuwhy::flight {

// The launcher names the folder for the records in this variable.
inline constexpr const char* folder_variable = "GPUWHY_WATCH_FOLDER";
inline constexpr const char* precise_variable = "GPUWHY_WATCH_PRECISE";
inline constexpr const char* record_extension = ".flight";

inline constexpr uint64_t record_signature = 0x31'74'68'67'69'6c'66'00;  // the last letter is the version
inline constexpr uint32_t largest_record = uint32_t{1} << 30;
inline constexpr uint32_t most_batches = 4096;  // in flight at once
inline constexpr uint32_t most_crumbs = 65536;  // one for each batch and each recorded command buffer
inline constexpr uint32_t most_dead_objects = 32768;

using Offset = uint32_t;  // of a block in the file; 0 for none
using Time = uint64_t;    // nanoseconds on a clock that all processes share; 0 for never

inline Time now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <size_t Size>
struct Text {
  std::array<char, Size> letters{};

  void set(std::string_view text) { letters[text.copy(letters.data(), Size - 1)] = '\0'; }
  [[nodiscard]] std::string_view view() const { return {letters.begin(), std::ranges::find(letters, '\0')}; }
};

// What the GPU writes as it goes. Each is the place of a mark among a command buffer's entries, from 1. The front of
// the GPU has passed `begun`, and all before `finished` has finished. A batch's crumb is 1 once all of it has.
struct Crumb {
  uint32_t begun = 0;
  uint32_t finished = 0;
};

enum class Tier : uint32_t { none, edges, precise, buffer_markers, checkpoints };

struct Batch {
  uint64_t number = 0;  // from 1, in the order of submission; 0 while this slot is free. Written last
  Offset details = 0;
  uint32_t crumb = 0;
};

struct Signal {
  int32_t number = 0;  // written last
  int32_t code = 0;
  uint32_t fatal = 0;    // no handler of the program's was left
  uint32_t handled = 0;  // the program's handler returned
  uint64_t wrote = 0;
  uint64_t address = 0;
  uint64_t batches = 0;  // submitted until then
  Time time = 0;
  Text<16> thread;
  Text<256> module;  // that holds the instruction
  uint64_t module_offset = 0;
};

// The main thread's wait for a fence or a timeline semaphore.
struct HostWait {
  Time since = 0;
  uint64_t type = 0;
  uint64_t handle = 0;
  uint64_t value = 0;
};

struct Loss {
  struct Address {
    uint64_t type = 0;  // a VkDeviceFaultAddressTypeEXT
    uint64_t address = 0;
    uint64_t precision = 0;
  };
  struct VendorFault {
    Text<256> description;
    uint64_t code = 0;
    uint64_t data = 0;
  };

  Time time = 0;  // written last
  Text<64> call;
  Text<256> description;
  uint32_t read_checkpoints = 0;
  uint32_t address_count = 0;
  uint64_t vendor_count = 0;
  std::array<Address, 16> addresses;
  std::array<VendorFault, 8> vendor;
};

struct Gpu {
  Text<256> name;
  Text<256> driver_name;
  Text<256> driver_info;
  uint32_t vendor_id = 0;
  uint32_t device_id = 0;
  uint32_t type = 0;
  uint32_t api_version = 0;
  uint32_t driver_version = 0;
  uint32_t reports_faults = 0;
  uint32_t reports_bindings = 0;
  uint32_t mirrored = 0;  // its crumbs are copied here, and not written here by the GPU
  uint64_t memory_bytes = 0;
  uint64_t has_unlisted_commands = 0;
};

struct Facts {
  uint64_t signature = record_signature;
  int32_t process = 0;
  Tier tier = Tier::none;
  Time started = 0;
  Text<1024> program;
  Gpu gpu;

  uint64_t frames = 0;
  uint64_t submits = 0;
  uint64_t batches = 0;
  uint64_t host_signals = 0;
  uint64_t unwatched_batches = 0;
  uint64_t forgotten_objects = 0;
  uint64_t refused_blocks = 0;  // for want of room
  uint32_t batch_slots = 0;     // in use, at the most
  uint32_t crumbs = 0;          // likewise

  HostWait main_wait;
  Signal driver_signal;  // on a thread of a software GPU
  Signal program_signal;
  Loss loss;
};

struct Header {
  Facts facts;
  std::array<Batch, most_batches> batches;
  alignas(1 << 16) std::array<Crumb, most_crumbs> crumbs;  // aligned so that a driver can import them
};

struct Block {
  enum class Kind : uint32_t { free, object, commands, batch };

  uint32_t size = 0;  // with this head
  Kind kind = Kind::free;
};

// Stages follow it in its block.
struct Object {
  uint32_t type = 0;  // a VkObjectType
  uint32_t stages = 0;
  uint64_t handle = 0;
  Time created = 0;
  Time bound = 0;
  Time destroyed = 0;
  uint64_t size = 0;
  uint64_t address = 0;  // 0 where it is not known
  uint64_t memory = 0;   // a handle
  uint64_t memory_offset = 0;
  uint64_t usage = 0;
  uint64_t value = 0;  // that a timeline semaphore is known to have reached
  uint32_t flags = 0;  // of memory, its properties
  uint32_t format = 0;
  std::array<uint32_t, 3> extent{};
  uint32_t mips = 0;
  uint32_t layers = 0;
  uint16_t samples = 0;
  uint16_t is_binding = 0;  // the driver's report of an address range of the object with this type and handle
  Text<128> name;
};

struct Stage {
  uint64_t bit = 0;
  uint64_t hash = 0;
  Text<64> entry_point;
  Text<128> module;
  Text<128> file;
};

struct Entry {
  enum class Kind : uint32_t {
    mark,        // the GPU writes a crumb here
    checkpoint,  // it is known to have passed this only once the device is lost
    begin_label,
    end_label,
    begin_pass,
    end_pass,
    draw,
    dispatch,
    transfer,
    wait,
    barrier,
    execute,  // `handle` is the secondary's block
    bind,     // of a pipeline at the bind point in `values`
    bind_shader,
    push,  // of a constant that may be an address
  };

  Kind kind = Kind::mark;
  uint32_t call = 0;                 // its stable id
  std::array<uint32_t, 4> values{};  // a draw's or a dispatch's counts; where a label's name lies in the text
  uint64_t handle = 0;
};

// Entries and then text follow it in its block.
struct Commands {
  uint64_t handle = 0;
  Time recorded = 0;
  uint32_t crumb = 0;  // 0 if it has no marks
  uint32_t entries = 0;
  uint64_t text_bytes = 0;
  Text<128> name;
};

// Varints follow it in its block: four lists, each after its length. They are the blocks of its command buffers; the
// labels that are open, as sized text; and its waits and signals, as the handles and values of timeline semaphores.
struct BatchDetails {
  uint64_t queue = 0;  // a handle
  uint32_t family = 0;
  uint32_t index = 0;
  uint32_t queue_flags = 0;
  uint32_t queue_labels = 0;  // how many of the open labels are the queue's own
  uint64_t submit = 0;
  uint64_t frame = 0;
  Time submitted = 0;
};

// Stores a field after all that was written before it, for a reader in another process.
template <class T>
void publish(T& field, std::type_identity_t<T> value) {
  std::atomic_ref(field).store(value, std::memory_order_release);
}

}  // namespace gpuwhy::flight
