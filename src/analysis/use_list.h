#pragma once

#include "analysis/objects.h"
#include "analysis/use_index.h"

namespace gpuwhy::analysis {

// Gathers the uses of one event.
class UseList {
 public:
  UseList(Objects& objects, UseIndex& index) : objects_(objects), index_(index) {}

  // A view stands for what it shows.
  Use use_of(ObjectId id, How how, Access access, uint32_t binding = Use::no_number) {
    const ObjectId resource = objects_.resource_of(id);
    return {.resource = stored_id(resource),
            .how = how,
            .access = access,
            .via = stored_id(resource != id ? id : ObjectId::none),
            .binding = binding};
  }

  // A slot may go on naming what has been destroyed, but a shader cannot be using that.
  EventId end_of(const Use& use) {
    if (!use.possible) return never;
    return std::min(objects_.destroyed(vulkan_id(use.resource)), objects_.destroyed(vulkan_id(use.via)));
  }

  void add(const Use& use) {
    if (use.resource != capture::ObjectId{0}) sources.push_back(index_.source_of(use, end_of(use)));
  }
  // For what is known not to be a view, and so need not be read.
  void add(ObjectId id, How how, Access access, uint32_t binding = Use::no_number) {
    add({.resource = stored_id(id), .how = how, .access = access, .binding = binding});
  }

  std::vector<UseIndex::SourceId> sources;

 private:
  Objects& objects_;
  UseIndex& index_;
};

}  // namespace gpuwhy::analysis
