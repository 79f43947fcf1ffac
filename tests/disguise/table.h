#pragma once

#include <mutex>
#include <unordered_map>

namespace disguise {

// What the disguise knows of each live object of one type. Lavapipe's handles are pointers, so one table serves all
// devices. Only the table is locked: Vulkan's own rules keep an object alive while it is used.
template <class Handle, class State>
class Table {
 public:
  template <class... Arguments>
  State& add(Handle handle, Arguments&&... arguments) {
    const std::scoped_lock lock(mutex_);
    return states_.try_emplace(handle, std::forward<Arguments>(arguments)...).first->second;
  }

  State* find(Handle handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = states_.find(handle);
    return found != states_.end() ? &found->second : nullptr;
  }

  State& at(Handle handle) {
    const std::scoped_lock lock(mutex_);
    return states_.at(handle);
  }

  // Call this before lavapipe destroys the object, after which another thread may get the same handle.
  void remove(Handle handle) {
    const std::scoped_lock lock(mutex_);
    states_.erase(handle);
  }

  void remove_if(const auto& condition) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(states_, [&](const auto& entry) { return condition(entry.second); });
  }

  void for_each(const auto& visit) {
    const std::scoped_lock lock(mutex_);
    for (auto& entry : states_) visit(entry.second);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<Handle, State> states_;
};

// Never destroyed, because programs call Vulkan from their own static destructors.
template <class State>
auto& all() {
  static auto& table = *new Table<typename State::Handle, State>;
  return table;
}

}  // namespace disguise
