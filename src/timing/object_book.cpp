#include "timing/object_book.h"

#include <ranges>

#include "base/text.h"
#include "image/format.h"
#include "vulkan/codec/describe.h"

namespace gpuwhy::timing {
namespace {

constexpr size_t most_remembered = 4096;

std::string shape_of(const feed::Created& picture) {
  return std::format("{}x{} {}", picture.width, picture.height,
                     replaced(image::format_name(picture.format), "VK_FORMAT_", ""));
}

}  // namespace

void ObjectBook::add(const feed::Created& created, int64_t frame) {
  Entry& entry = entries_[{created.object_type, created.object}];
  if (entry.count > 0) return void(++entry.count);
  entry = {.made = created, .frame = frame, .count = 1};
  if (created.object_type == VK_OBJECT_TYPE_DEVICE_MEMORY) allocated_bytes_ += created.bytes;
}

void ObjectBook::bind(const feed::Bound& bound) {
  const auto found = entries_.find({bound.object_type, bound.object});
  if (found == entries_.end()) return;
  found->second.memory = bound.memory;
  name({bound.object_type, bound.object, found->second.name});
}

void ObjectBook::name(const feed::Named& named) {
  const auto found = entries_.find({named.object_type, named.object});
  if (found == entries_.end() || found->second.count == 0) return;
  found->second.name = named.name;
  const auto memory = entries_.find({VK_OBJECT_TYPE_DEVICE_MEMORY, found->second.memory});
  if (memory != entries_.end() && memory->second.tenant.empty()) memory->second.tenant = named.name;
}

void ObjectBook::remove(const feed::Destroyed& destroyed) {
  const auto found = entries_.find({destroyed.object_type, destroyed.object});
  if (found == entries_.end() || found->second.count == 0) return;
  if (--found->second.count > 0) return;
  if (destroyed.object_type == VK_OBJECT_TYPE_DEVICE_MEMORY) allocated_bytes_ -= found->second.made.bytes;
  destroyed_.push_back(found->first);
  if (destroyed_.size() <= most_remembered) return;
  const auto oldest = entries_.find(destroyed_.front());
  if (oldest != entries_.end() && oldest->second.count == 0) entries_.erase(oldest);
  destroyed_.pop_front();
}

const ObjectBook::Entry* ObjectBook::find(VkObjectType type, uint64_t handle) const {
  const auto found = entries_.find({type, handle});
  return found != entries_.end() ? &found->second : nullptr;
}

std::string ObjectBook::describe(VkObjectType type, uint64_t handle) const {
  const Entry* entry = find(type, handle);
  if (entry == nullptr) return {};
  if (!entry->name.empty()) return entry->name;
  return type == VK_OBJECT_TYPE_IMAGE ? shape_of(entry->made) : entry->tenant;
}

std::string ObjectBook::describe_target(VkObjectType type, uint64_t handle) const {
  const Entry* view = find(type, handle);
  if (view != nullptr && type == VK_OBJECT_TYPE_FRAMEBUFFER) view = find(VK_OBJECT_TYPE_IMAGE_VIEW, view->made.parent);
  if (view == nullptr) return {};
  // Only a swapchain's images are never created.
  const Entry* picture = find(VK_OBJECT_TYPE_IMAGE, view->made.parent);
  const bool is_own = picture != nullptr && (picture->count > 0 || view->count == 0);
  return is_own ? describe(VK_OBJECT_TYPE_IMAGE, view->made.parent) : "the swapchain";
}

bool ObjectBook::is_mappable(uint64_t buffer) const {
  const Entry* entry = find(VK_OBJECT_TYPE_BUFFER, buffer);
  const Entry* memory = entry != nullptr ? find(VK_OBJECT_TYPE_DEVICE_MEMORY, entry->memory) : nullptr;
  return memory != nullptr && memory->made.mappable;
}

Json ObjectBook::memory(std::span<const feed::HeapFacts> heaps, size_t most_resources) const {
  struct Sum {
    uint64_t count = 0;
    uint64_t bytes = 0;
  };
  std::vector<Sum> allocated(heaps.size());
  std::map<std::tuple<std::string_view, VkObjectType, uint32_t>, Sum> by_name;
  for (const auto& [key, entry] : entries_) {
    const Entry* holder =
        find(VK_OBJECT_TYPE_DEVICE_MEMORY, key.first == VK_OBJECT_TYPE_DEVICE_MEMORY ? key.second : entry.memory);
    if (entry.count == 0 || holder == nullptr || holder->made.heap >= heaps.size()) continue;
    Sum& sum = holder == &entry ? allocated[holder->made.heap] : by_name[{entry.name, key.first, holder->made.heap}];
    sum = {sum.count + 1, sum.bytes + entry.made.bytes};
  }
  Json answer{{"heaps", Json::array()}, {"resources", Json::array()}, {"total_resources", by_name.size()}};
  for (size_t heap = 0; heap < heaps.size(); ++heap) {
    answer["heaps"].push_back({{"heap", heap},
                               {"on_device", heaps[heap].on_device},
                               {"size", heaps[heap].size},
                               {"allocated_bytes", allocated[heap].bytes},
                               {"allocations", allocated[heap].count}});
  }
  std::vector<const decltype(by_name)::value_type*> largest;
  for (const auto& one : by_name) largest.push_back(&one);
  std::ranges::stable_sort(largest, std::greater{}, [](const auto* one) { return one->second.bytes; });
  for (const auto* one : largest | std::views::take(most_resources)) {
    const auto& [name, type, heap] = one->first;
    answer["resources"].push_back({{"name", name},
                                   {"type", vulkan::object_type_name(type)},
                                   {"heap", heap},
                                   {"count", one->second.count},
                                   {"bytes", one->second.bytes}});
  }
  return answer;
}

Json ObjectBook::survivors() const {
  struct Group {
    uint64_t count = 0;
    uint64_t bytes = 0;
    int64_t frame = INT64_MAX;
  };
  std::map<std::tuple<bool, std::string_view, VkObjectType, std::string_view>, Group> groups;
  for (const auto& [key, entry] : entries_) {
    if (entry.count == 0) continue;
    Group& group = groups[{entry.name.empty(), entry.name, key.first, entry.tenant}];
    group = {group.count + entry.count, group.bytes + entry.made.bytes, std::min(group.frame, entry.frame)};
  }
  Json list = Json::array();
  for (const auto& [key, group] : groups) {
    const auto& [unnamed, name, type, tenant] = key;
    list.push_back({{"type", vulkan::object_type_name(type)},
                    {"name", name},
                    {"holds", tenant.empty() ? Json() : Json(tenant)},
                    {"count", group.count},
                    {"bytes", group.bytes},
                    {"first_frame", group.frame}});
  }
  return list;
}

}  // namespace gpuwhy::timing
