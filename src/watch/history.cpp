#include "watch/history.h"

#include "base/text.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::watch {
namespace {

using crash::never;

double earlier(double first, double second) {
  return first == never || (second != never && second < first) ? second : first;
}

bool holds_bytes(uint32_t type) {
  return type == VK_OBJECT_TYPE_DEVICE_MEMORY || type == VK_OBJECT_TYPE_BUFFER || type == VK_OBJECT_TYPE_IMAGE;
}

std::string short_name(std::string_view enumeration, std::string_view prefix, uint64_t value) {
  std::string_view name = vulkan::schema::enumerator_name(enumeration, static_cast<int64_t>(value));
  if (!name.starts_with(prefix)) return crash::hex(value);
  name.remove_prefix(prefix.size());
  return lower_case(name.substr(0, name.rfind("_BIT")));
}

}  // namespace

std::vector<std::string> flag_names(std::string_view enumeration, std::string_view prefix, uint64_t flags) {
  std::vector<std::string> names;
  for (; flags != 0; flags &= flags - 1) names.push_back(short_name(enumeration, prefix, flags & (0 - flags)));
  return names;
}

History::History(const LiveRecord& record) : started_(record.facts().started), objects_(record.objects()) {
  for (const LiveObject& object : objects_) {
    if (object.is_binding == 0) by_handle_[{object.type, object.handle}].push_back(&object);
  }
}

const LiveObject* History::find(uint32_t type, uint64_t handle, flight::Time time) const {
  const auto found = by_handle_.find({type, handle});
  if (found == by_handle_.end()) return nullptr;
  const auto after = std::ranges::upper_bound(found->second, time, {}, &LiveObject::created);
  return after != found->second.begin() ? *std::prev(after) : nullptr;
}

std::string History::describe(std::string_view what, uint32_t type, uint64_t handle) const {
  const LiveObject* object = find(type, handle);
  if (object == nullptr || object->name.view().empty()) return std::format("{} {:#x}", what, handle);
  return std::format("{} \"{}\"", what, object->name.view());
}

double History::ms_at(flight::Time time) const {
  return time == 0 ? never : static_cast<double>(time - std::min(time, started_)) / 1e6;
}

// A binding is reported during the call that creates its object, and so just before we hear of that, or during a later
// one that binds it.
const LiveObject* History::owner_of(const LiveObject& binding) const {
  const LiveObject* before = find(binding.type, binding.handle, binding.created);
  if (before != nullptr && (before->destroyed == 0 || before->destroyed > binding.created)) return before;
  const auto found = by_handle_.find({binding.type, binding.handle});
  if (found == by_handle_.end()) return nullptr;
  const auto after = std::ranges::upper_bound(found->second, binding.created, {}, &LiveObject::created);
  const bool in_time =
      after != found->second.end() && (binding.destroyed == 0 || (*after)->created < binding.destroyed);
  return in_time ? *after : nullptr;
}

crash::Resource History::resource(const LiveObject& object) const {
  const bool is_memory = object.type == VK_OBJECT_TYPE_DEVICE_MEMORY;
  crash::Resource made{.id = id_of(&object),
                       .name = std::string(object.name.view()),
                       .type = is_memory ? "memory" : short_name("VkObjectType", "VK_OBJECT_TYPE_", object.type),
                       .size = object.size,
                       .implicit = is_memory,
                       .destroyed = ms_at(object.destroyed),
                       .timeline = {{ms_at(object.created), is_memory ? "allocate" : "create"}}};
  if (object.bound != 0) made.timeline.push_back({ms_at(object.bound), "bind"});
  if (object.destroyed != 0) made.timeline.push_back({made.destroyed, is_memory ? "free" : "destroy"});
  if (object.is_binding != 0) {
    made.details = {{"driver_internal", (object.flags & VK_DEVICE_ADDRESS_BINDING_INTERNAL_OBJECT_BIT_EXT) != 0}};
  } else if (is_memory) {
    for (uint32_t bit = 0;
         const char* name : {"device_local", "host_visible", "host_coherent", "host_cached", "lazily_allocated"}) {
      if ((object.flags >> bit++ & 1) != 0) made.flags.emplace_back(name);
    }
  } else if (object.type == VK_OBJECT_TYPE_BUFFER) {
    made.flags = flag_names("VkBufferCreateFlagBits", "VK_BUFFER_CREATE_", object.flags);
    made.usage = flag_names("VkBufferUsageFlagBits2", "VK_BUFFER_USAGE_2_", object.usage);
  } else if (object.type == VK_OBJECT_TYPE_IMAGE) {
    made.flags = flag_names("VkImageCreateFlagBits", "VK_IMAGE_CREATE_", object.flags);
    made.usage = flag_names("VkImageUsageFlagBits", "VK_IMAGE_USAGE_", object.usage);
    made.details = {{"width", object.extent[0]}, {"height", object.extent[1]},
                    {"depth", object.extent[2]}, {"format", vulkan::schema::enumerator_name("VkFormat", object.format)},
                    {"mips", object.mips},       {"layers", object.layers},
                    {"samples", object.samples}};
  }
  return made;
}

std::vector<crash::Resource> History::resources() const {
  std::map<const LiveObject*, std::vector<const LiveObject*>> reported;
  for (const LiveObject& object : objects_) {
    const LiveObject* owner = object.is_binding != 0 ? owner_of(object) : nullptr;
    // One whose object we do not follow, such as a query pool, stands for that object.
    if (object.is_binding != 0) reported[owner != nullptr ? owner : &object].push_back(&object);
  }
  const auto address_of = [&](const LiveObject& object) {
    const auto found = reported.find(&object);
    return object.address != 0 || found == reported.end() ? object.address : found->second.front()->address;
  };

  std::vector<crash::Resource> all;
  for (const LiveObject& object : objects_) {
    const auto bindings = reported.find(&object);
    if (bindings == reported.end() && (object.is_binding != 0 || !holds_bytes(object.type))) continue;
    crash::Resource& made = all.emplace_back(resource(object));
    const LiveObject* memory = find(VK_OBJECT_TYPE_DEVICE_MEMORY, object.memory, object.bound);
    const double gone = earlier(made.destroyed, memory != nullptr ? ms_at(memory->destroyed) : never);
    if (bindings != reported.end() && (object.address == 0 || object.is_binding != 0)) {
      for (const LiveObject* one : bindings->second) {
        made.ranges.push_back(
            {one->address, one->size, id_of(memory), ms_at(one->created), earlier(gone, ms_at(one->destroyed))});
      }
    } else if (object.bound != 0 || made.implicit) {
      const uint64_t base = memory != nullptr ? address_of(*memory) : 0;
      const uint64_t address = object.address != 0 || base == 0 ? object.address : base + object.memory_offset;
      made.ranges.push_back({address, object.size, id_of(memory), ms_at(std::max(object.created, object.bound)), gone});
    }
  }
  return all;
}

}  // namespace gpuwhy::watch
