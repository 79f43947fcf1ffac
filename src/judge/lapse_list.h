#pragma once

#include "judge/accesses.h"

namespace gpuwhy::judge {

// Gathers the lapses of one pass, or of the commands between two.
class LapseList {
 public:
  explicit LapseList(Survey& survey) : survey_(survey) {}

  void begin(Index work);
  void add(Lapse::Kind kind, vulkan::Call call, EventId event, ObjectId object, uint64_t amount = 0, int64_t count = 1);

 private:
  Survey& survey_;
  Index work_ = none;
  std::map<std::pair<Lapse::Kind, vulkan::Call>, size_t> open_;
};

}  // namespace gpuwhy::judge
