#include "watch/queue_progress.h"

namespace gpuwhy::watch {
namespace {

using Kind = flight::Entry::Kind;

constexpr int deepest_secondary = 32;
constexpr size_t most_items = 20'000'000;

bool is_command(Kind kind) {
  return kind == Kind::draw || kind == Kind::dispatch || kind == Kind::transfer || kind == Kind::wait;
}

}  // namespace

std::vector<QueueProgress> QueueProgress::of_all(const LiveRecord& record) {
  std::vector<QueueProgress> all;
  std::map<uint64_t, size_t> by_queue;
  for (const LiveBatch& batch : record.batches()) {
    if (batch.finished) continue;
    const auto [found, is_new] = by_queue.emplace(batch.details.queue, all.size());
    if (is_new) all.push_back(QueueProgress(record));
    QueueProgress& queue = all[found->second];
    queue.batches_.push_back(&batch);
    for (const flight::Offset block : batch.commands) {
      Buffer buffer{&batch, queue.commands_at(block), queue.items_.size(), 0};
      if (buffer.commands != nullptr) queue.add(*buffer.commands, true, 0);
      buffer.end = queue.items_.size();
      queue.buffers_.push_back(buffer);
    }
  }
  for (QueueProgress& queue : all) queue.find_work_in_progress();
  return all;
}

const LiveCommands* QueueProgress::commands_at(flight::Offset block) {
  const auto [found, is_new] = read_.try_emplace(block);
  std::optional<LiveCommands>& commands = found->second;
  if (is_new) commands = record_->commands(block);
  return commands ? &*commands : nullptr;
}

void QueueProgress::add(const LiveCommands& commands, bool may_be_running, int depth) {
  // A command buffer that is in flight several times has one crumb, which is about the first that has yet to finish.
  const bool has_crumb =
      may_be_running && commands.head.crumb != 0 && claimed_crumbs_.insert(commands.head.crumb).second;
  const flight::Crumb crumb = has_crumb ? record_->crumb(commands.head.crumb) : flight::Crumb{};
  for (size_t place = 1; place <= commands.entries.size() && items_.size() < most_items; ++place) {
    const flight::Entry& entry = commands.entries[place - 1];
    if (place == crumb.finished) finished_ = items_.size();
    if (place == std::max(crumb.begun, crumb.finished)) begun_ = items_.size();
    items_.push_back({&entry, &commands});
    const LiveCommands* secondary =
        entry.kind == Kind::execute && depth < deepest_secondary ? commands_at(entry.handle) : nullptr;
    if (secondary != nullptr) add(*secondary, may_be_running && place > crumb.finished, depth + 1);
  }
}

void QueueProgress::find_work_in_progress() {
  if (!begun_) return;
  const size_t begun = *begun_;
  const auto within = std::ranges::find_if(buffers_, [&](const Buffer& buffer) { return buffer.end > begun; });
  size_t batch_end = 0;
  for (auto buffer = within; buffer != buffers_.end() && buffer->batch == within->batch; ++buffer)
    batch_end = buffer->end;
  const bool by_checkpoints = record_->facts().loss.read_checkpoints != 0;
  size_t next_mark = begun + 1;
  for (; next_mark < batch_end; ++next_mark) {
    const Kind kind = items_[next_mark].entry->kind;
    if (kind == Kind::mark || (by_checkpoints && kind == Kind::checkpoint)) break;
  }

  // What stands around the commands between two marks is blamed only if there is no command.
  const auto span_of = [&](auto is_wanted) {
    first_ = end_ = finished_ + 1;
    for (size_t at = finished_; at < next_mark; ++at) {
      if (!is_wanted(items_[at].entry->kind)) continue;
      if (first_ == end_) first_ = at;
      end_ = at + 1;
    }
    return first_ != end_;
  };
  if (!span_of(is_command))
    span_of([](Kind kind) { return kind == Kind::barrier || kind == Kind::begin_pass || kind == Kind::end_pass; });
}

crash::Status QueueProgress::status(size_t item) const {
  if (item < first_) return crash::Status::finished;
  return item < end_ ? crash::Status::in_progress : crash::Status::not_started;
}

bool QueueProgress::is_working() const {
  bool waits = false;
  for (size_t at = first_; at < end_; ++at) {
    const Kind kind = items_[at].entry->kind;
    if (kind != Kind::wait && is_command(kind)) return true;
    waits = waits || kind == Kind::wait;
  }
  return first_ != end_ && !waits;
}

}  // namespace gpuwhy::watch
