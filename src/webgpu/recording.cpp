#include "webgpu/recording.h"

namespace gpuwhy::webgpu {

Result<Recording> Recording::open(const capture::Capture& capture) {
  const Json summary = TRY(capture.meta("summary"));
  Recording opened(capture, TRY(capture::Blobs::of(capture)), !summary.contains("imported_from"));
  opened.events_ = TRY(capture.events({}, {})).items;
  for (size_t index = 0; index < opened.events_.size(); ++index) {
    if (opened.events_[index].batch) opened.order_.push_back(index);
  }
  std::ranges::sort(opened.order_, {}, [&](size_t index) { return opened.events_[index].batch; });
  for (Position position = 0; const size_t index : opened.order_) opened.events_[index].batch = position++;
  return opened;
}

const Event* Recording::find(EventId id) const {
  const auto found = std::ranges::lower_bound(events_, id, {}, &Event::id);
  return found != events_.end() && found->id == id ? &*found : nullptr;
}

Result<Position> Recording::position_of(EventId id) const {
  const Event* event = find(id);
  if (event == nullptr) return std::unexpected(capture.event(id).error_or(Error{}));
  if (event->batch) return *event->batch;
  return fail("command {} ({}) is not submitted within the capture, so it never runs; choose another",
              std::to_underlying(id), event->name);
}

Result<Json> Recording::arguments_of(EventId id) const {
  return parse_payload(TRY(capture.payload(id)));
}

}  // namespace gpuwhy::webgpu
