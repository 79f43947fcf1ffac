#pragma once

// What the exported calls leave to run time: the device, memory, uploads and the picture. Any failure ends the program
// with a message and status 1.

#include <vulkan/vulkan_core.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

static_assert(sizeof(void*) == 8, "handles must be of distinct types");

inline VkDevice device;
// The only command buffer. It is always being recorded.
inline VkCommandBuffer cmd;

// Pointers to temporaries, which last until the end of the statement.
template <class T>
T* one(T&& value) {
  return &value;
}
template <class T>
const T* list(std::initializer_list<T> values) {
  return values.begin();
}

constexpr uint32_t bits_of(float value) {
  return std::bit_cast<uint32_t>(value);
}
constexpr float float_of(uint32_t bits) {
  return std::bit_cast<float>(bits);
}

// Bytes of data.bin.
class Stored {
 public:
  Stored(uint64_t offset, size_t size);
  Stored(const Stored&) = delete;
  ~Stored();
  operator const void*() const { return bytes_; }

 private:
  char* bytes_;
};

struct Shader {
  const uint32_t* code;
  size_t size;
};
Shader shader(const char* file);

// As printf.
[[noreturn]] void die(const char* format, ...);
void check(VkResult result, const char* file, int line);
#define CHECK(...) check(__VA_ARGS__, __FILE__, __LINE__)

// The device. What it lacks of the program's extensions and features is reported and left out, since programs enable
// far more than one frame uses.

void read_arguments(int count, char** arguments);
// Device addresses may be stored anywhere, so buffers must get the ones that they had. A GPU gives them through
// capture-replay. On lavapipe an address is a pointer, so these pages are mapped and imported.
void reserve_addresses(VkDeviceAddress first, VkDeviceSize size);
void choose_device(uint32_t api_version, const char* captured_on);
// With the model of the captured device, if that gave a way to have its addresses again.
void keep_addresses(uint32_t vendor_id = 0, uint32_t device_id = 0);
void want_extension(const char* name);
// Names the structure that the next features are members of.
void begin_features(VkStructureType type, size_t size);
void want_feature(size_t offset, const char* name);
#define WANT(Features, member) want_feature(offsetof(Features, member), #member)
void open_device();
void close_device();

// Under the first of its names that the device knows.
PFN_vkVoidFunction find_function(std::initializer_list<const char*> names);
#define LOAD(function, ...) function = reinterpret_cast<PFN_##function>(find_function({__VA_ARGS__}))

void set_name(VkObjectType type, const void* handle, const char* name);
void begin_label(const char* name);
void end_label();
void insert_label(const char* name);

// Everything before is finished and visible to everything after.
void full_barrier();
void transition(VkImage image, VkImageLayout from, VkImageLayout to, VkImageSubresourceRange range);
// Runs `cmd` between two full barriers, waits for it, and begins it again.
void submit();

// Memory, which starts as zeros.

// Where a buffer lay. The rest is for capture-replay: its allocation, and its place in that.
struct Address {
  VkDeviceAddress address;
  uint64_t opaque;
  VkDeviceSize size;
  uint32_t type;
  VkDeviceSize offset;
};
// For a buffer that will be given memory at an Address.
VkBuffer create_pinned_buffer(const VkBufferCreateInfo* info, uint64_t opaque = 0);
VkDeviceAddress address_of(VkBuffer buffer);

void give_memory(VkBuffer buffer);
void give_memory(VkBuffer pinned, const Address& address);
// Tiled images. If there are several, they are made alike and alias each other.
void give_memory(std::initializer_list<VkImage> images);
void give_linear_memory(VkImage image);

// A buffer or a linear image that overlapped others.
struct Tenant {
  VkBuffer buffer;
  VkImage image;
  VkDeviceSize offset;
  bool aliased;  // it existed at the same time as one of them, and did not merely take its place
  VkImageAspectFlags aspect;
  VkDeviceSize row_pitch;  // that the others expect of the image
};
struct SharedMemory;
SharedMemory* share_memory(std::initializer_list<Tenant> tenants);
SharedMemory* share_memory(std::initializer_list<Tenant> pinned, const Address& first);

void upload(VkBuffer buffer, VkDeviceSize offset, size_t size, const void* bytes);
void upload(SharedMemory* memory, VkDeviceSize offset, size_t size, const void* bytes);
void upload(VkImage image, VkImageLayout layout, VkImageSubresourceLayers part, VkOffset3D offset, VkExtent3D extent,
            size_t size, const void* texels);

// This submits.
void download(VkBuffer buffer, VkDeviceSize offset, size_t size, void* bytes);

// Many small writes are stored as pieces: each is one of these and then its bytes.
struct Piece {
  uint64_t offset;  // in an image, from the start of the row
  uint32_t size;
  uint16_t row;
  uint16_t slice;
};
void upload_pieces(VkBuffer buffer, size_t size, const void* pieces);
void upload_pieces(SharedMemory* memory, size_t size, const void* pieces);
// The host writes at once, so this follows a submit().
void write_rows(VkImage linear, VkImageSubresource part, size_t size, const void* pieces);

// Ray tracing.

inline bool can_place_structures;
VkAccelerationStructureKHR create_structure(VkAccelerationStructureCreateInfoKHR* info, VkDeviceAddress address);
// This submits.
void restore_structure(VkAccelerationStructureKHR structure, size_t size, const void* serialised);

// Binding tables hold the captured handles of shader groups, and are given this device's for the length of a trace.
struct Table {
  VkBuffer buffer;
  VkDeviceSize offset;
  size_t size;
  size_t stride;
};
void note_group_handle(VkPipeline pipeline, uint32_t group, const void* captured);
// This submits.
void translate_tables(VkPipeline pipeline, std::initializer_list<Table> tables);
void restore_tables();

// The picture.

enum class Numeric { unorm, snorm, uscaled, sscaled, uinteger, sinteger, ufloat, sfloat, srgb, sfixed5 };
struct Channel {
  int slot;  // red, green, blue or alpha
  int first_bit;
  int bits;
  Numeric numeric;
};
struct PictureFormat {
  std::initializer_list<Channel> channels;
  bool shared_exponent;
  bool opaque;
};

// Adds one sample to the picture, from a plain image in TRANSFER_SRC_OPTIMAL. This submits.
void read_sample(VkImage image, VkImageSubresourceLayers part, int32_t slice, VkExtent2D size, uint32_t texel_bytes);
// The mean of those samples.
void write_picture(const PictureFormat& format);
