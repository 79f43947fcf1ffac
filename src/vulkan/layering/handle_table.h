#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "vulkan/codec/schema.h"

namespace gpuwhy::vulkan {

// Finds what stands behind a handle without a lock, because every recorded command asks.
//
// Nodes are reused but never unlinked or freed, so a reader always walks valid memory. A reader and a writer of the
// same live handle never meet: Vulkan forbids using an object while it is destroyed.
template <class T, int BucketBits>
class HandleTable {
 public:
  struct Entry {
    T* value = nullptr;
    ObjectId id{};  // readable even for a stale handle, whose `value` may be gone
  };

  HandleTable() = default;
  HandleTable(const HandleTable&) = delete;
  HandleTable& operator=(const HandleTable&) = delete;
  ~HandleTable() {
    for (auto& bucket : buckets_) {
      for (Node* node = bucket.load(); node != nullptr;) delete std::exchange(node, node->next);
    }
  }

  [[nodiscard]] Entry find(VkObjectType type, uint64_t handle) const {
    const Node* node = handle != 0 ? find_node(type, handle) : nullptr;
    if (node == nullptr) return {};
    return {node->value.load(std::memory_order_relaxed), node->id.load(std::memory_order_relaxed)};
  }

  void insert(VkObjectType type, uint64_t handle, Entry entry) {
    const std::scoped_lock lock(writers_);
    std::atomic<Node*>& bucket = buckets_[bucket_of(handle)];
    Node* node = bucket.load();
    while (node != nullptr && node->handle != 0) node = node->next;
    if (node == nullptr) bucket = node = new Node{.next = bucket.load()};
    node->type = type;
    node->value = entry.value;
    node->id = entry.id;
    node->handle = handle;
  }

  void erase(VkObjectType type, uint64_t handle) {
    const std::scoped_lock lock(writers_);
    if (Node* node = find_node(type, handle)) node->handle = 0;
  }

 private:
  struct Node {
    Node* next;
    std::atomic<uint64_t> handle;  // 0 while the node is free
    std::atomic<VkObjectType> type;
    std::atomic<T*> value;
    std::atomic<ObjectId> id;
  };

  static size_t bucket_of(uint64_t handle) { return (handle * 0x9e3779b97f4a7c15) >> (64 - BucketBits); }

  [[nodiscard]] Node* find_node(VkObjectType type, uint64_t handle) const {
    Node* node = buckets_[bucket_of(handle)].load();
    while (node != nullptr && (node->handle != handle || node->type != type)) node = node->next;
    return node;
  }

  std::array<std::atomic<Node*>, size_t{1} << BucketBits> buckets_{};
  std::mutex writers_;
};

// The loader puts the same first word in a device and all its queues and command buffers, and likewise in an instance
// and its physical devices.
inline uint64_t dispatch_key(const void* dispatchable) {
  return *static_cast<const uint64_t*>(dispatchable);
}

}  // namespace gpuwhy::vulkan
