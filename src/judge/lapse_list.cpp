#include "judge/lapse_list.h"

namespace gpuwhy::judge {

void LapseList::begin(Index work) {
  work_ = work;
  open_.clear();
}

void LapseList::add(Lapse::Kind kind, vulkan::Call call, EventId event, ObjectId object, uint64_t amount,
                    int64_t count) {
  const auto [entry, added] = open_.try_emplace({kind, call}, survey_.lapses.size());
  if (added) survey_.lapses.push_back({kind, call, work_, object, amount});
  Lapse& lapse = survey_.lapses[entry->second];
  lapse.count += count;
  if (lapse.events.size() < most_events_listed) lapse.events.push_back(event);
}

}  // namespace gpuwhy::judge
