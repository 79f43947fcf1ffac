#include "import/event_tree.h"

#include <ranges>

namespace gpuwhy::import {

using namespace capture;

Result<EventId> EventTree::add(Event event, ByteView payload) {
  event.id = EventId{++events_};
  ++by_kind_[static_cast<size_t>(event.kind)];
  if (event.queue) {
    QueueState& queue = queues_[*event.queue];
    if (!queue.open.empty()) event.parent = queue.open.back().event;
    event.path = queue.path;
    queue.last = event.id;
    count_work(queue, event);
  }
  TRY(writer_.add(event, payload));
  return event.id;
}

EventTree::Draft& EventTree::add_pass(const QueueState& queue, std::string type, const Event& first) {
  Draft draft{.pass = {.id = next_pass(),
                       .type = std::move(type),
                       .path = queue.path,
                       .first_event = last(),
                       .last_event = last()},
              .parent = first.parent};
  for (const Open& open : queue.open) {
    if (open.marker == nullptr) continue;
    ++open.marker->passes;
    draft.around = open.marker;
  }
  return passes_.emplace_back(std::move(draft));
}

void EventTree::count_work(QueueState& queue, const Event& event) {
  if (event.kind == Kind::pass || event.kind == Kind::submit) compute_run_ = false;
  if (event.kind != Kind::draw && event.kind != Kind::dispatch) return;
  ++(event.kind == Kind::draw ? frame_.draws : frame_.dispatches);
  if (!queue.pass && event.kind == Kind::draw) return;

  if (!queue.pass && !(compute_run_ && passes_.back().parent == event.parent)) add_pass(queue, "compute", event);
  compute_run_ = !queue.pass;
  Draft& draft = queue.pass ? passes_[*queue.pass] : passes_.back();
  const auto inside =
      std::ranges::find_if(queue.open, [&](const Open& open) { return open.event > draft.pass.first_event; });
  const std::shared_ptr<Marker> marker = inside != queue.open.end() ? inside->marker : nullptr;
  draft.inside = draft.pass.draws == 0 || draft.inside == marker ? marker : nullptr;
  draft.pass.last_draw = draft.pass.last_event = event.id;
  ++draft.pass.draws;
}

Result<void> EventTree::begin_marker(Scope scope, const Event& event, ByteView payload) {
  const EventId id = TRY(add(event, payload));
  QueueState& queue = queues_[event.queue.value_or(ObjectId{})];
  if (queue.open.size() >= deepest_marker) {
    ++queue.too_deep[scope];
    return {};
  }
  queue.path += queue.path.empty() ? event.name : "/" + event.name;
  queue.open.push_back({scope, id, std::make_shared<Marker>(event.name, queue.path)});
  return {};
}

Result<void> EventTree::end_marker(Scope scope, ObjectId queue_id) {
  QueueState& queue = queues_[queue_id];
  if (size_t& too_deep = queue.too_deep[scope]; too_deep > 0) {
    --too_deep;
    return {};
  }
  const auto found = std::ranges::find_last(queue.open, scope, &Open::scope).begin();
  if (found == queue.open.end()) return {};
  TRY(writer_.set_last(found->event, queue.last));
  queue.open.erase(found);
  queue.path.clear();
  for (const Open& open : queue.open) {
    if (open.marker != nullptr) queue.path += queue.path.empty() ? open.marker->name : "/" + open.marker->name;
  }
  return {};
}

int64_t EventTree::next_pass() const {
  return static_cast<int64_t>(passes_.size()) + 1;
}

Result<void> EventTree::begin_pass(const Event& event, ByteView payload, uint32_t width, uint32_t height) {
  const ObjectId queue_id = event.queue.value_or(ObjectId{});
  end_pass(queue_id);
  const EventId id = TRY(add(event, payload));
  QueueState& queue = queues_[queue_id];
  Pass& pass = add_pass(queue, "render", event).pass;
  pass.width = width;
  pass.height = height;
  queue.pass = passes_.size() - 1;
  queue.open.push_back({Scope::pass, id, nullptr});
  return {};
}

void EventTree::end_pass(ObjectId queue_id) {
  QueueState& queue = queues_[queue_id];
  if (!queue.pass) return;
  passes_[*queue.pass].pass.last_event = queue.last;
  queue.pass.reset();
  std::erase_if(queue.open, [](const Open& open) { return open.scope == Scope::pass; });
}

Result<int64_t> EventTree::end_frame(Frame frame) {
  frame.id = frame_.id;
  frame.first_event = frame_.first_event;
  frame.last_event = last();
  frame.draws = frame_.draws;
  frame.dispatches = frame_.dispatches;
  TRY(writer_.add(frame));
  frame_ = {.id = frame.id + 1, .first_event = EventId{events_ + 1}};
  return frame.id;
}

Result<void> EventTree::finish(const std::function<std::string(const Pass&)>& unmarked_name) {
  for (auto& [id, queue] : queues_) {
    end_pass(id);
    for (const Open& open : queue.open) TRY(writer_.set_last(open.event, queue.last));
  }
  for (Draft& draft : passes_) {
    // A marker around several passes, such as "Frame", names them only if nothing better does.
    const bool own_marker = draft.around != nullptr && draft.around->passes == 1;
    const std::shared_ptr<Marker>& marker = own_marker || draft.inside == nullptr ? draft.around : draft.inside;
    draft.pass.name = marker != nullptr ? marker->name : unmarked_name(draft.pass);
    if (marker != nullptr) draft.pass.path = marker->path;
    TRY(writer_.add(draft.pass));
  }
  return {};
}

Json EventTree::counts() const {
  const auto of = [&](Kind kind) { return by_kind_[static_cast<size_t>(kind)]; };
  return {{"events", events_},         {"draws", of(Kind::draw)},       {"dispatches", of(Kind::dispatch)},
          {"passes", passes_.size()},  {"markers", of(Kind::marker)},   {"copies", of(Kind::copy)},
          {"clears", of(Kind::clear)}, {"barriers", of(Kind::barrier)}, {"submits", of(Kind::submit)},
          {"frames", frame_.id - 1}};
}

}  // namespace gpuwhy::import
