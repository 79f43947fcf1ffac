#include "runtime.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "picture.h"

#ifdef _WIN32
#include <windows.h>
#define fseeko _fseeki64
#else
#include <dlfcn.h>
#include <sys/mman.h>
#endif

// clang-format off
#define INSTANCE_CALLS(X) \
  X(vkCmdBeginDebugUtilsLabelEXT) X(vkCmdEndDebugUtilsLabelEXT) X(vkCmdInsertDebugUtilsLabelEXT) X(vkCreateDevice) \
  X(vkDestroyInstance) X(vkEnumerateDeviceExtensionProperties) X(vkEnumeratePhysicalDevices) X(vkGetDeviceProcAddr) \
  X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties) X(vkGetPhysicalDeviceProperties) \
  X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkSetDebugUtilsObjectNameEXT)
#define DEVICE_CALLS(X) \
  X(vkAllocateCommandBuffers) X(vkAllocateMemory) X(vkBeginCommandBuffer) X(vkBindBufferMemory) X(vkBindImageMemory) \
  X(vkCmdCopyBuffer) X(vkCmdCopyBufferToImage) X(vkCmdCopyImageToBuffer) X(vkCmdFillBuffer) X(vkCmdPipelineBarrier) \
  X(vkCreateBuffer) X(vkCreateCommandPool) X(vkDestroyBuffer) X(vkDestroyCommandPool) X(vkDestroyDevice) \
  X(vkEndCommandBuffer) X(vkFreeMemory) X(vkGetBufferMemoryRequirements) X(vkGetDeviceQueue) \
  X(vkGetImageMemoryRequirements) X(vkGetImageSubresourceLayout) X(vkMapMemory) X(vkQueueSubmit) X(vkQueueWaitIdle) \
  X(vkResetCommandPool)
// clang-format on

namespace {

// Each has blocks of its own, so that bufferImageGranularity never matters.
enum class Use { buffers, tiled_images, mapped, pinned };

// Part of an allocation.
struct Place {
  VkDeviceMemory memory;
  VkBuffer whole;  // covers the allocation, where its memory type allows
  char* mapped;    // likewise, or null
  VkDeviceSize offset;
};

struct Block {
  Place start;
  Use use;
  uint32_t type;
  VkDeviceSize size;
  VkDeviceSize used;
};

struct LinearImage {
  VkImage image;
  char* bytes;
};

// A buffer that only took another's place, at an offset that this device does not allow.
struct Stray {
  VkBuffer buffer;
  VkDeviceSize offset;
  VkDeviceSize size;
  Place place;
};

// Pages that are reserved, or an allocation that capture-replay has given again.
struct Pinned {
  uint64_t key;  // the first page, or the opaque address
  VkDeviceSize size;
  Place start;
};

struct ShaderFile {
  const char* name;
  Shader shader;
};

constexpr VkDeviceSize block_bytes = 64 << 20;
constexpr VkDeviceSize staging_bytes = 8 << 20;
// A multiple of the size of every texel block.
constexpr VkDeviceSize staging_alignment = 96;
constexpr auto from_host = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
constexpr VkExternalMemoryBufferCreateInfo imported{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
                                                    from_host};
constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

#define DECLARE(function) PFN_##function function;
INSTANCE_CALLS(DECLARE)
DEVICE_CALLS(DECLARE)

const char* picture_path = "picture.png";
const char* wanted_gpu = "";
const char* data_folder = REPRO_FOLDER;

VkInstance instance;
VkPhysicalDevice physical;
std::vector<VkExtensionProperties> offered_extensions;
std::vector<const char*> extensions;
void* features;  // a chain
VkBaseOutStructure* offered_features;
VkBaseOutStructure* wanted_features;
bool has_addresses;
bool has_capture_replay;
std::vector<Pinned> pins;
std::vector<VkBuffer> addressed_buffers;
VkQueue queue;
VkCommandPool pool;

std::vector<Block> blocks;
std::vector<LinearImage> linear_images;
Place staging;
VkDeviceSize staged;
Samples samples;

VkDeviceSize round_up(VkDeviceSize value, VkDeviceSize unit) {
  return (value + unit - 1) / unit * unit;
}

VkDeviceSize greater(VkDeviceSize a, VkDeviceSize b) {
  return a > b ? a : b;
}

VkDeviceSize lesser(VkDeviceSize a, VkDeviceSize b) {
  return a < b ? a : b;
}

template <class T, class Function, class... First>
std::vector<T> enumerate(Function function, First... first) {
  uint32_t count = 0;
  function(first..., &count, nullptr);
  std::vector<T> all(count);
  function(first..., &count, all.data());
  return all;
}

std::FILE* open_data(const char* name) {
  char path[4096];
  std::snprintf(path, sizeof path, "%s/%s", data_folder, name);
  std::FILE* file = std::fopen(path, "rb");
  if (file == nullptr) die("cannot read %s; give the project's folder with --data", path);
  return file;
}

PFN_vkGetInstanceProcAddr open_loader() {
#ifdef _WIN32
  HMODULE loader = LoadLibraryA("vulkan-1.dll");
  const auto find = GetProcAddress;
#else
  void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
  const auto find = dlsym;
#endif
  if (loader == nullptr) die("the Vulkan loader was not found; install it");
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(find(loader, "vkGetInstanceProcAddr"));
}

void create_instance(uint32_t api_version) {
  const PFN_vkGetInstanceProcAddr find = open_loader();
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pApplicationName = "repro", .apiVersion = api_version};
  const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application,
                                  .enabledExtensionCount = 1,
                                  .ppEnabledExtensionNames = &extension};
  CHECK(reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"))(&info, nullptr, &instance));
#define FROM_INSTANCE(function) function = reinterpret_cast<PFN_##function>(find(instance, #function));
  INSTANCE_CALLS(FROM_INSTANCE)
}

uint32_t choose_family() {
  const auto families = enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, physical);
  for (const VkQueueFlags graphics : {VkQueueFlags{VK_QUEUE_GRAPHICS_BIT}, VkQueueFlags{}}) {
    const VkQueueFlags wanted = graphics | VK_QUEUE_COMPUTE_BIT;
    for (uint32_t index = 0; index < families.size(); ++index) {
      if ((families[index].queueFlags & wanted) == wanted) return index;
    }
  }
  die("the device has no queue that runs shaders; choose another with --gpu");
}

void begin_commands() {
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  CHECK(vkBeginCommandBuffer(cmd, &info));
  full_barrier();
}

uint32_t memory_type(uint32_t allowed, Use use) {
  const bool mapped = use == Use::mapped;
  const VkFlags required = mapped ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
  const VkFlags preferred = mapped ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical, &memory);
  for (const VkFlags wanted : {required | preferred, required}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) return type;
    }
  }
  die("the device has no type of memory that suits a resource; choose another with --gpu");
}

VkMemoryRequirements needs_of(VkBuffer buffer, VkImage image) {
  VkMemoryRequirements needs;
  if (buffer != VK_NULL_HANDLE) vkGetBufferMemoryRequirements(device, buffer, &needs);
  if (image != VK_NULL_HANDLE) vkGetImageMemoryRequirements(device, image, &needs);
  return needs;
}

// For a buffer that copies can reach all of a block through. Gives what its memory must be.
VkMemoryRequirements create_whole(VkDeviceSize size, VkBuffer& whole, const void* chain = nullptr) {
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .pNext = chain,
                                .size = size,
                                .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  CHECK(vkCreateBuffer(device, &info, nullptr, &whole));
  return needs_of(whole, VK_NULL_HANDLE);
}

Block& add_block(VkDeviceSize size, uint32_t allowed, Use use) {
  Place start{};
  const VkMemoryRequirements whole = create_whole(size, start.whole);
  const bool is_covered = (allowed & whole.memoryTypeBits) != 0;
  const uint32_t type = memory_type(is_covered ? allowed & whole.memoryTypeBits : allowed, use);
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  has_addresses && use != Use::tiled_images ? &flags : nullptr, whole.size, type};
  CHECK(vkAllocateMemory(device, &info, nullptr, &start.memory));
  if (is_covered) {
    CHECK(vkBindBufferMemory(device, start.whole, start.memory, 0));
  } else {
    vkDestroyBuffer(device, start.whole, nullptr);
    start.whole = VK_NULL_HANDLE;
  }
  if (use == Use::mapped)
    CHECK(vkMapMemory(device, start.memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&start.mapped)));
  return blocks.emplace_back(Block{start, use, type, size, 0});
}

Place allocate(VkMemoryRequirements needs, Use use) {
  // A fill takes whole words.
  needs = {round_up(needs.size, 4), greater(needs.alignment, 4), needs.memoryTypeBits};
  Block* chosen = nullptr;
  for (Block& block : blocks) {
    const bool suits = block.use == use && (needs.memoryTypeBits >> block.type & 1) != 0;
    if (suits && round_up(block.used, needs.alignment) + needs.size <= block.size) chosen = &block;
  }
  if (chosen == nullptr) chosen = &add_block(greater(needs.size, block_bytes), needs.memoryTypeBits, use);
  Place place = chosen->start;
  place.offset = round_up(chosen->used, needs.alignment);
  chosen->used = place.offset + needs.size;
  if (place.mapped != nullptr) {
    std::memset(place.mapped + place.offset, 0, needs.size);
  } else if (place.whole != VK_NULL_HANDLE) {
    vkCmdFillBuffer(cmd, place.whole, place.offset, needs.size, 0);
    full_barrier();
  }
  return place;
}

// With a buffer over it.
void allocate_pinned(Pinned& pin, uint32_t type, VkMemoryAllocateFlags flags, const void* origin) {
  const VkMemoryAllocateFlagsInfo with_flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, origin,
                                             flags | VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &with_flags, pin.size, type};
  const VkResult result = vkAllocateMemory(device, &info, nullptr, &pin.start.memory);
  if (result == VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS)
    die("memory cannot be given the device address that it had; use the driver that made the capture");
  CHECK(result);
  // A buffer may need more memory than its size.
  const void* chain = has_capture_replay ? nullptr : &imported;
  VkDeviceSize size = pin.size;
  if (const VkMemoryRequirements needs = create_whole(size, pin.start.whole, chain); needs.size > size) {
    vkDestroyBuffer(device, pin.start.whole, nullptr);
    create_whole(size = size / needs.alignment * needs.alignment, pin.start.whole, chain);
  }
  CHECK(vkBindBufferMemory(device, pin.start.whole, pin.start.memory, 0));
  blocks.push_back({pin.start, Use::pinned, type, size, size});
  vkCmdFillBuffer(cmd, pin.start.whole, 0, VK_WHOLE_SIZE, 0);
  full_barrier();
}

Place replay_allocation(const Address& at) {
  for (const Pinned& pin : pins) {
    if (pin.key == at.opaque) return {pin.start.memory, pin.start.whole, nullptr, at.offset};
  }
  const VkMemoryOpaqueCaptureAddressAllocateInfo opaque{VK_STRUCTURE_TYPE_MEMORY_OPAQUE_CAPTURE_ADDRESS_ALLOCATE_INFO,
                                                        nullptr, at.opaque};
  Pinned& pin = pins.emplace_back(Pinned{at.opaque, at.size});
  allocate_pinned(pin, at.type, VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT, &opaque);
  return {pin.start.memory, pin.start.whole, nullptr, at.offset};
}

Place import_pages(VkDeviceAddress address) {
  for (Pinned& pin : pins) {
    if (address - pin.key >= pin.size) continue;
    if (pin.start.mapped == nullptr) die("the captured device addresses are taken; run it again");
    const VkImportMemoryHostPointerInfoEXT pages{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr,
                                                 from_host, pin.start.mapped};
    if (pin.start.memory == VK_NULL_HANDLE) allocate_pinned(pin, memory_type(~0U, Use::mapped), 0, &pages);
    return {pin.start.memory, pin.start.whole, nullptr, address - pin.key};
  }
  die("a buffer lies outside the reserved addresses; add them to create_device()");
}

void bind_pinned(VkBuffer buffer, const Place& place, VkDeviceSize offset, VkDeviceAddress wanted) {
  CHECK(vkBindBufferMemory(device, buffer, place.memory, place.offset + offset));
  for (VkBuffer addressed : addressed_buffers) {
    if (addressed == buffer && address_of(buffer) != wanted + offset)
      die("a buffer cannot be given the device address that it had; use the driver that made the capture");
  }
}

// In a block of its own, which `whole` covers from its start.
Place allocate_staging(VkDeviceSize size) {
  Block& block = add_block(size, ~0U, Use::mapped);
  block.used = size;
  return block.start;
}

// Gives where the room is in the staging buffer.
VkDeviceSize take_staging(size_t size) {
  // Not earlier, as it could take a captured address.
  if (staging.mapped == nullptr) staging = allocate_staging(staging_bytes);
  if (round_up(staged, staging_alignment) + size > staging_bytes) submit();
  const VkDeviceSize offset = round_up(staged, staging_alignment);
  staged = offset + size;
  return offset;
}

VkDeviceSize stage(const void* bytes, size_t size) {
  const VkDeviceSize offset = take_staging(size);
  std::memcpy(staging.mapped + offset, bytes, size);
  return offset;
}

void copy_to(VkBuffer buffer, VkDeviceSize offset, size_t size, const void* bytes) {
  for (size_t done = 0; done < size; done += staging_bytes) {
    const size_t part = lesser(size - done, staging_bytes);
    const VkBufferCopy region{stage(static_cast<const char*>(bytes) + done, part), offset + done, part};
    vkCmdCopyBuffer(cmd, staging.whole, buffer, 1, &region);
  }
}

template <class Visit>
void each_piece(size_t size, const void* pieces, Visit visit) {
  for (const char *at = static_cast<const char*>(pieces), *end = at + size; at < end;) {
    Piece piece;
    std::memcpy(&piece, at, sizeof piece);
    visit(piece, at + sizeof piece);
    at += sizeof piece + piece.size;
  }
}

VkSubresourceLayout rows_of(VkImage image, VkImageSubresource part) {
  VkSubresourceLayout rows;
  vkGetImageSubresourceLayout(device, image, &part, &rows);
  return rows;
}

VkDebugUtilsLabelEXT label(const char* name) {
  return {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = name};
}

}  // namespace

struct SharedMemory {
  Place place;
  std::vector<Stray> strays;

  void write(VkDeviceSize offset, size_t size, const void* bytes) const {
    copy_to(place.whole, place.offset + offset, size, bytes);
    for (const Stray& stray : strays) {
      const VkDeviceSize first = greater(offset, stray.offset);
      const VkDeviceSize end = lesser(offset + size, stray.offset + stray.size);
      if (first >= end) continue;
      copy_to(stray.place.whole, stray.place.offset + first - stray.offset, end - first,
              static_cast<const char*>(bytes) + (first - offset));
    }
  }
};

Stored::Stored(uint64_t offset, size_t size) : bytes_(new char[size]) {
  static std::FILE* const file = open_data("data.bin");
  if (fseeko(file, static_cast<int64_t>(offset), SEEK_SET) != 0 || std::fread(bytes_, 1, size, file) != size)
    die("data.bin is cut short; copy the project again");
}

Stored::~Stored() {
  delete[] bytes_;
}

Shader shader(const char* file) {
  static std::vector<ShaderFile> loaded;
  for (const ShaderFile& known : loaded) {
    if (known.name == file) return known.shader;
  }
  std::FILE* opened = open_data(file);
  std::fseek(opened, 0, SEEK_END);
  const auto size = static_cast<size_t>(std::ftell(opened));
  std::fseek(opened, 0, SEEK_SET);
  auto* code = new uint32_t[size / 4 + 1];
  if (std::fread(code, 1, size, opened) != size) die("cannot read %s; copy the project again", file);
  std::fclose(opened);
  return loaded.emplace_back(ShaderFile{file, {code, size}}).shader;
}

void die(const char* format, ...) {
  va_list values;
  va_start(values, format);
  std::fputs("repro: ", stderr);
  std::vfprintf(stderr, format, values);
  std::fputc('\n', stderr);
  va_end(values);
  std::fflush(nullptr);
  std::_Exit(1);  // a driver's own clean-up may hang once its device is lost
}

void check(VkResult result, const char* file, int line) {
  if (result == VK_SUCCESS) return;
  const char* meaning = result == VK_ERROR_DEVICE_LOST           ? " (the device was lost)"
                        : result == VK_ERROR_INCOMPATIBLE_DRIVER ? " (no Vulkan driver was found)"
                                                                 : "";
  die("the call at %s:%d failed with VkResult %d%s", file, line, result, meaning);
}

void read_arguments(int count, char** arguments) {
  for (int index = 1; index < count; ++index) {
    const auto is = [&](const char* flag) { return std::strcmp(arguments[index], flag) == 0 && index + 1 < count; };
    if (is("--gpu")) {
      wanted_gpu = arguments[++index];
    } else if (is("--data")) {
      data_folder = arguments[++index];
    } else if (arguments[index][0] != '-') {
      picture_path = arguments[index];
    } else {
      die("usage: repro [PICTURE.png] [--gpu NAME] [--data FOLDER]");
    }
  }
}

void reserve_addresses(VkDeviceAddress first, VkDeviceSize size) {
  // The address is only a wish, which is granted if it is free.
  void* wanted = reinterpret_cast<void*>(first);  // NOLINT(performance-no-int-to-ptr)
#ifdef _WIN32
  void* got = nullptr;
#else
  void* got = mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#endif
  pins.push_back({first, size, {.mapped = got == wanted ? static_cast<char*>(got) : nullptr}});
}

void choose_device(uint32_t api_version, const char* captured_on) {
  create_instance(api_version);
  VkPhysicalDeviceProperties chosen{};
  int best = 0;
  for (VkPhysicalDevice candidate : enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance)) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(candidate, &properties);
    const int merit = std::strcmp(properties.deviceName, captured_on) == 0            ? 4
                      : properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 3
                      : properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU          ? 2
                                                                                      : 1;
    if (merit <= best || std::strstr(properties.deviceName, wanted_gpu) == nullptr) continue;
    best = merit;
    physical = candidate;
    chosen = properties;
  }
  if (best == 0) die("no Vulkan device has `%s` in its name; list them with vulkaninfo", wanted_gpu);
  std::printf("Running on %s\n", chosen.deviceName);
  if (VK_API_VERSION_MINOR(chosen.apiVersion) < VK_API_VERSION_MINOR(api_version))
    std::fprintf(stderr, "repro: the device lacks Vulkan 1.%u; going on\n", VK_API_VERSION_MINOR(api_version));
  offered_extensions = enumerate<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, physical, nullptr);
}

void keep_addresses(uint32_t vendor_id, uint32_t device_id) {
  VkPhysicalDeviceBufferDeviceAddressFeatures offered{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES};
  vkGetPhysicalDeviceFeatures2(physical,
                               one(VkPhysicalDeviceFeatures2{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &offered}));
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 about{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
  vkGetPhysicalDeviceProperties2(physical, &about);
  has_capture_replay = offered.bufferDeviceAddressCaptureReplay != VK_FALSE && about.properties.vendorID == vendor_id &&
                       about.properties.deviceID == device_id;
  if (!has_capture_replay) {
    if (driver.driverID == VK_DRIVER_ID_MESA_LLVMPIPE)
      return want_extension(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
    die("this device cannot give buffers the addresses that they had; run it on lavapipe%s",
        vendor_id != 0 ? ", or on the model of GPU that made the capture" : "");
  }
#ifndef _WIN32
  for (const Pinned& pin : pins) {
    if (pin.start.mapped != nullptr) munmap(pin.start.mapped, pin.size);
  }
#endif
  pins.clear();
}

void want_extension(const char* name) {
  for (const char* known : extensions) {
    if (std::strcmp(known, name) == 0) return;
  }
  for (const VkExtensionProperties& offered : offered_extensions) {
    if (std::strcmp(offered.extensionName, name) == 0) return extensions.push_back(name);
  }
  std::fprintf(stderr, "repro: the device lacks %s; going on without it\n", name);
}

void begin_features(VkStructureType type, size_t size) {
  for (VkBaseOutStructure** structure : {&offered_features, &wanted_features}) {
    *structure = static_cast<VkBaseOutStructure*>(std::calloc(1, size));
    (*structure)->sType = type;
  }
  VkPhysicalDeviceFeatures2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, offered_features};
  vkGetPhysicalDeviceFeatures2(
      physical, type == head.sType ? reinterpret_cast<VkPhysicalDeviceFeatures2*>(offered_features) : &head);
}

void want_feature(size_t offset, const char* name) {
  const auto member = [&](void* structure) -> VkBool32& {
    return *reinterpret_cast<VkBool32*>(static_cast<char*>(structure) + offset);
  };
  if (member(offered_features) == VK_FALSE) {
    std::fprintf(stderr, "repro: the device lacks %s; going on without it\n", name);
    return;
  }
  member(wanted_features) = VK_TRUE;
  const bool of_buffers = std::strcmp(name, "bufferDeviceAddress") == 0;
  has_addresses |= of_buffers;
  if (has_capture_replay && (of_buffers || std::strcmp(name, "accelerationStructure") == 0)) {
    // Its capture-replay is the next member, in each structure that has it.
    offset += sizeof(VkBool32);
    member(wanted_features) = member(offered_features);
    can_place_structures |= !of_buffers && member(offered_features) != VK_FALSE;
  }
  // Only now, so that the device is not given a structure that it does not know.
  if (features == wanted_features) return;
  wanted_features->pNext = static_cast<VkBaseOutStructure*>(features);
  features = wanted_features;
}

void open_device() {
  const uint32_t family = choose_family();
  const float priority = 1;
  const VkDeviceQueueCreateInfo one_queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &one_queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  CHECK(vkCreateDevice(physical, &info, nullptr, &device));
#define FROM_DEVICE(function) LOAD(function, #function);
  DEVICE_CALLS(FROM_DEVICE)
  vkGetDeviceQueue(device, family, 0, &queue);
  const VkCommandPoolCreateInfo for_family{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, family};
  CHECK(vkCreateCommandPool(device, &for_family, nullptr, &pool));
  const VkCommandBufferAllocateInfo primary{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                            VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  CHECK(vkAllocateCommandBuffers(device, &primary, &cmd));
  begin_commands();
}

void close_device() {
  vkDestroyCommandPool(device, pool, nullptr);
  for (const Block& block : blocks) {
    vkDestroyBuffer(device, block.start.whole, nullptr);
    vkFreeMemory(device, block.start.memory, nullptr);
  }
  vkDestroyDevice(device, nullptr);
  vkDestroyInstance(instance, nullptr);
}

PFN_vkVoidFunction find_function(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const PFN_vkVoidFunction function = vkGetDeviceProcAddr(device, name)) return function;
  }
  die("the device lacks %s; choose another with --gpu", *(names.end() - 1));
}

void set_name(VkObjectType type, const void* handle, const char* name) {
  const VkDebugUtilsObjectNameInfoEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr, type,
                                           reinterpret_cast<uint64_t>(handle), name};
  vkSetDebugUtilsObjectNameEXT(device, &info);
}

void begin_label(const char* name) {
  vkCmdBeginDebugUtilsLabelEXT(cmd, one(label(name)));
}

void end_label() {
  vkCmdEndDebugUtilsLabelEXT(cmd);
}

void insert_label(const char* name) {
  vkCmdInsertDebugUtilsLabelEXT(cmd, one(label(name)));
}

void full_barrier() {
  const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                            any_access | VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0, nullptr, 0,
                       nullptr);
}

void transition(VkImage image, VkImageLayout from, VkImageLayout to, VkImageSubresourceRange range) {
  const VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                     .dstAccessMask = any_access,
                                     .oldLayout = from,
                                     .newLayout = to,
                                     .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .image = image,
                                     .subresourceRange = range};
  vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0,
                       nullptr, 1, &barrier);
}

void submit() {
  full_barrier();
  CHECK(vkEndCommandBuffer(cmd));
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &cmd};
  CHECK(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(queue));
  CHECK(vkResetCommandPool(device, pool, 0));
  staged = 0;
  begin_commands();
}

VkBuffer create_pinned_buffer(const VkBufferCreateInfo* info, uint64_t opaque) {
  const VkBufferOpaqueCaptureAddressCreateInfo replayed{VK_STRUCTURE_TYPE_BUFFER_OPAQUE_CAPTURE_ADDRESS_CREATE_INFO,
                                                        info->pNext, opaque};
  const VkExternalMemoryBufferCreateInfo over_pages{imported.sType, info->pNext, from_host};
  VkBufferCreateInfo pinned = *info;
  if (!has_capture_replay) {
    pinned.pNext = &over_pages;
  } else if (opaque != 0) {
    pinned.pNext = &replayed;
    pinned.flags |= VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
  }
  VkBuffer buffer;
  CHECK(vkCreateBuffer(device, &pinned, nullptr, &buffer));
  if ((info->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0) addressed_buffers.push_back(buffer);
  return buffer;
}

VkDeviceAddress address_of(VkBuffer buffer) {
  static const auto get = reinterpret_cast<PFN_vkGetBufferDeviceAddress>(
      find_function({"vkGetBufferDeviceAddressKHR", "vkGetBufferDeviceAddressEXT", "vkGetBufferDeviceAddress"}));
  return get(device, one(VkBufferDeviceAddressInfo{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer}));
}

void give_memory(VkBuffer pinned, const Address& address) {
  delete share_memory({{.buffer = pinned}}, address);
}

void give_memory(VkBuffer buffer) {
  const Place place = allocate(needs_of(buffer, VK_NULL_HANDLE), Use::buffers);
  CHECK(vkBindBufferMemory(device, buffer, place.memory, place.offset));
}

void give_memory(std::initializer_list<VkImage> images) {
  VkMemoryRequirements all{0, 1, ~0U};
  for (VkImage image : images) {
    const VkMemoryRequirements needs = needs_of(VK_NULL_HANDLE, image);
    all = {greater(all.size, needs.size), greater(all.alignment, needs.alignment),
           all.memoryTypeBits & needs.memoryTypeBits};
  }
  const Place place = allocate(all, Use::tiled_images);
  for (VkImage image : images) CHECK(vkBindImageMemory(device, image, place.memory, place.offset));
}

void give_linear_memory(VkImage image) {
  const Place place = allocate(needs_of(VK_NULL_HANDLE, image), Use::mapped);
  CHECK(vkBindImageMemory(device, image, place.memory, place.offset));
  linear_images.push_back({image, place.mapped + place.offset});
}

SharedMemory* share_memory(std::initializer_list<Tenant> tenants) {
  VkMemoryRequirements all{0, 1, ~0U};
  VkDeviceSize lead = 0;  // that aligns the most demanding tenant
  for (const Tenant& tenant : tenants) {
    const VkMemoryRequirements needs = needs_of(tenant.buffer, tenant.image);
    if (needs.alignment > all.alignment) lead = round_up(tenant.offset, needs.alignment) - tenant.offset;
    all = {greater(all.size, tenant.offset + needs.size), greater(all.alignment, needs.alignment),
           all.memoryTypeBits & needs.memoryTypeBits};
  }
  all.size += lead;
  auto* shared = new SharedMemory{allocate(all, Use::buffers)};
  shared->place.offset += lead;
  for (const Tenant& tenant : tenants) {
    const VkMemoryRequirements needs = needs_of(tenant.buffer, tenant.image);
    Place place = shared->place;
    place.offset += tenant.offset;
    if (place.offset % needs.alignment != 0) {
      if (tenant.aliased) die("resources overlap at an offset that this device does not allow; choose another");
      place = allocate(needs, Use::buffers);
      shared->strays.push_back({tenant.buffer, tenant.offset, needs.size, place});
    }
    if (tenant.buffer != VK_NULL_HANDLE) {
      CHECK(vkBindBufferMemory(device, tenant.buffer, place.memory, place.offset));
      continue;
    }
    if (rows_of(tenant.image, {tenant.aspect}).rowPitch != tenant.row_pitch)
      die("a linear image aliases another resource, and this device spaces its rows otherwise; choose another");
    CHECK(vkBindImageMemory(device, tenant.image, place.memory, place.offset));
  }
  return shared;
}

SharedMemory* share_memory(std::initializer_list<Tenant> pinned, const Address& first) {
  const Place place = has_capture_replay ? replay_allocation(first) : import_pages(first.address);
  for (const Tenant& tenant : pinned) bind_pinned(tenant.buffer, place, tenant.offset, first.address);
  return new SharedMemory{place};
}

void upload(VkBuffer buffer, VkDeviceSize offset, size_t size, const void* bytes) {
  copy_to(buffer, offset, size, bytes);
  full_barrier();
}

void upload(SharedMemory* memory, VkDeviceSize offset, size_t size, const void* bytes) {
  memory->write(offset, size, bytes);
  full_barrier();
}

void upload(VkImage image, VkImageLayout layout, VkImageSubresourceLayers part, VkOffset3D offset, VkExtent3D extent,
            size_t size, const void* texels) {
  const VkBufferImageCopy region{stage(texels, size), 0, 0, part, offset, extent};
  vkCmdCopyBufferToImage(cmd, staging.whole, image, layout, 1, &region);
  full_barrier();
}

void download(VkBuffer buffer, VkDeviceSize offset, size_t size, void* bytes) {
  for (size_t done = 0; done < size; done += staging_bytes) {
    const size_t part = lesser(size - done, staging_bytes);
    const VkBufferCopy region{offset + done, take_staging(part), part};
    vkCmdCopyBuffer(cmd, buffer, staging.whole, 1, &region);
    submit();
    std::memcpy(static_cast<char*>(bytes) + done, staging.mapped + region.dstOffset, part);
  }
}

void upload_pieces(VkBuffer buffer, size_t size, const void* pieces) {
  each_piece(size, pieces, [&](Piece piece, const char* bytes) { copy_to(buffer, piece.offset, piece.size, bytes); });
  full_barrier();
}

void upload_pieces(SharedMemory* memory, size_t size, const void* pieces) {
  each_piece(size, pieces, [&](Piece piece, const char* bytes) { memory->write(piece.offset, piece.size, bytes); });
  full_barrier();
}

void write_rows(VkImage linear, VkImageSubresource part, size_t size, const void* pieces) {
  const VkSubresourceLayout rows = rows_of(linear, part);
  for (const LinearImage& known : linear_images) {
    if (known.image != linear) continue;
    each_piece(size, pieces, [&](Piece piece, const char* bytes) {
      char* row = known.bytes + rows.offset + piece.slice * rows.depthPitch + piece.row * rows.rowPitch;
      std::memcpy(row + piece.offset, bytes, piece.size);
    });
  }
}

void read_sample(VkImage image, VkImageSubresourceLayers part, int32_t slice, VkExtent2D size, uint32_t texel_bytes) {
  const size_t bytes = size_t{size.width} * size.height * texel_bytes;
  static const Place readback = allocate_staging(bytes);
  const VkBufferImageCopy region{0, 0, 0, part, {0, 0, slice}, {size.width, size.height, 1}};
  vkCmdCopyImageToBuffer(cmd, image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, readback.whole, 1, &region);
  submit();
  samples.size = size;
  samples.texel_bytes = texel_bytes;
  samples.texels.emplace_back(bytes);
  std::memcpy(samples.texels.back().data(), readback.mapped, bytes);
}

void write_picture(const PictureFormat& format) {
  const std::vector<uint8_t> png = encode_png(samples, format);
  std::FILE* file = std::fopen(picture_path, "wb");
  if (file == nullptr || std::fwrite(png.data(), 1, png.size(), file) != png.size() || std::fclose(file) != 0)
    die("cannot write %s; name another file", picture_path);
  std::printf("Wrote %s\n", picture_path);
}
