#include "watch/live_record.h"

#include <unistd.h>

#include <map>

#include "base/wire.h"

namespace gpuwhy::watch {
namespace {

using flight::Block;

template <class T>
bool take(WireReader& in, T& value) {
  in.raw(&value, sizeof(T));
  return !in.failed();
}

template <class T>
bool take_all(WireReader& in, uint64_t count, std::vector<T>& values) {
  const ByteView bytes = in.raw(count * sizeof(T));
  values.resize(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<uint8_t*>(values.data()));
  return !in.failed();
}

void read_details(ByteView bytes, LiveBatch& batch) {
  WireReader in(bytes);
  take(in, batch.details);
  const auto each = [&](auto read_one) {
    for (uint64_t left = in.number(); left > 0 && !in.failed(); --left) read_one();
  };
  each([&] { batch.commands.push_back(in.number()); });
  each([&] { batch.labels.emplace_back(as_text(in.sized())); });
  each([&] { batch.waits.push_back({in.number(), in.number()}); });
  each([&] { batch.signals.push_back({in.number(), in.number()}); });
}

}  // namespace

template <class T>
bool LiveRecord::read(uint64_t at, std::span<T> into) const {
  const std::span bytes(reinterpret_cast<uint8_t*>(into.data()), into.size_bytes());
  const bool whole = file_.read_at(at, bytes).value_or(0) == bytes.size();
  cut_off_ = cut_off_ || !whole;
  return whole;
}

std::optional<LiveRecord> LiveRecord::open(File file) {
  LiveRecord record(std::move(file));
  record.refresh();
  if (record.file_.size().value_or(0) < sizeof(flight::Facts) || record.facts_.signature != flight::record_signature)
    return std::nullopt;
  return record;
}

void LiveRecord::refresh() {
  cut_off_ = false;
  read(0, std::span<flight::Facts>(&facts_, 1));
  // The batches first: a crumb is cleared before its batch appears.
  std::vector<flight::Batch> slots(std::min(facts_.batch_slots, flight::most_batches));
  read(offsetof(flight::Header, batches), std::span(slots));
  crumbs_.assign(std::min(facts_.crumbs, flight::most_crumbs), {});
  read(offsetof(flight::Header, crumbs), std::span(crumbs_));

  std::ranges::sort(slots, std::greater(), &flight::Batch::number);
  std::map<uint64_t, bool> later_has_finished;  // by queue
  batches_.clear();
  for (const flight::Batch& slot : slots) {
    if (slot.number == 0) break;
    LiveBatch& batch = batches_.emplace_back(slot.number);
    read_details(contents(slot.details, Block::Kind::batch), batch);
    bool& finished = later_has_finished[batch.details.queue];
    batch.finished = finished = finished || crumb(slot.crumb).finished != 0;
  }
  std::ranges::reverse(batches_);
}

Bytes LiveRecord::contents(flight::Offset block, Block::Kind kind) const {
  Block head;
  if (block == 0 || !read(block, std::span<Block>(&head, 1)) || head.kind != kind || head.size < sizeof(head))
    return {};
  if (uint64_t{block} + head.size > file_.size().value_or(0)) {
    cut_off_ = true;
    return {};
  }
  Bytes bytes(head.size - sizeof(head));
  read(block + sizeof(head), std::span(bytes));
  return bytes;
}

std::optional<LiveCommands> LiveRecord::commands(flight::Offset block) const {
  const Bytes bytes = contents(block, Block::Kind::commands);
  WireReader in(bytes);
  LiveCommands found;
  if (!take(in, found.head) || !take_all(in, found.head.entries, found.entries)) return std::nullopt;
  found.text = as_text(in.raw(found.head.text_bytes));
  return found;
}

std::vector<LiveObject> LiveRecord::objects() const {
  std::vector<LiveObject> all;
  const uint64_t end = std::min<uint64_t>(file_.size().value_or(0), flight::largest_record);
  Block head;
  for (uint64_t at = sizeof(flight::Header);
       at < end && read(at, std::span<Block>(&head, 1)) && head.size > sizeof(head); at += head.size) {
    if (head.kind != Block::Kind::object) continue;
    const Bytes bytes = contents(at, head.kind);
    WireReader in(bytes);
    LiveObject object;
    if (take<flight::Object>(in, object) && take_all(in, object.stages, object.stage_list))
      all.push_back(std::move(object));
  }
  std::ranges::stable_sort(all, {}, &LiveObject::created);
  return all;
}

void LiveRecord::flush_to_disk() const {
  ::fdatasync(file_.descriptor());
}

}  // namespace gpuwhy::watch
