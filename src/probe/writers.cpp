#include "probe/writers.h"

#include <ranges>

#include "probe/prober.h"
#include "probe/thread_search.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;
using analysis::How;
using capture::EventId;
using Kind = HistoryRow::Kind;

// Of the dispatches that leave a byte as it was, only so many are searched for a thread that stores it again.
constexpr int most_searches = 6;

// From the first to the last.
Result<std::vector<std::pair<EventId, How>>> possible_writers(replay::Replayer& replayer, ObjectId buffer,
                                                              EventId last) {
  const std::array objects{analysis::stored_id(buffer)};
  const analysis::UseStream next = TRY(Prober::of(replayer).uses())->of_objects(objects, writes).next;
  std::vector<std::pair<EventId, How>> all;
  for (auto one = next(); one && one->event <= last; one = next()) {
    if (all.empty() || all.back().first != one->event) all.emplace_back(one->event, one->use->how);
  }
  return all;
}

// The answer is nothing for a command whose range is not known here, and holds nothing if it misses the byte.
Result<std::optional<std::optional<Write>>> transferred_to(const capture::Capture& capture, EventId event,
                                                           const Site& site) {
  Arena arena;
  const Bytes payload = TRY(capture.payload(event));
  if (record::type_of(payload) != record::Type::call) return std::nullopt;
  const CallRef call = TRY(decode(TRY(record::read<record::EncodedCall>(payload)).bytes, arena));
  const auto within = [&](uint64_t offset, uint64_t size, Kind kind) {
    return site.offset >= offset && site.offset - offset < size ? std::optional(Write{site, {{event, kind}}})
                                                                : std::nullopt;
  };
  const auto copied = [&](const auto& copy) -> std::optional<Write> {
    for (const auto& region : items(copy.pRegions, copy.regionCount)) {
      std::optional<Write> write = within(region.dstOffset, region.size, Kind::copy);
      if (!write) continue;
      write->source = Site{{}, id_in(copy.srcBuffer), region.srcOffset + site.offset - region.dstOffset};
      return write;
    }
    return std::nullopt;
  };
  using Answer = std::optional<std::optional<Write>>;
  if (const auto* fill = call.as<args::vkCmdFillBuffer>())
    return Answer(within(fill->dstOffset, fill->size, Kind::clear));
  if (const auto* update = call.as<args::vkCmdUpdateBuffer>())
    return Answer(within(update->dstOffset, update->dataSize, Kind::host));
  if (const auto* copy = call.as<args::vkCmdCopyBuffer>()) return Answer(copied(*copy));
  if (const auto* copy = call.as<args::vkCmdCopyBuffer2>()) return Answer(copied(*copy->pCopyBufferInfo));
  return std::nullopt;
}

Result<Bytes> word_after(replay::Replayer& replayer, const Site& site, EventId event) {
  TRY(replayer.seek(event));
  return replay::read_buffer(replayer, site.buffer, {site.offset, site.offset + 4});
}

Result<bool> a_thread_stores(replay::Replayer& replayer, EventId dispatch, const Site& site) {
  const auto runner = ShaderRunner::open(replayer, dispatch, VK_SHADER_STAGE_COMPUTE_BIT);
  const auto found = runner ? find_thread(**runner, site) : std::nullopt;
  if (!found && !replayer.is_sound()) return std::unexpected(found.error());
  return found && found->has_value();
}

Result<std::optional<Write>> last_buffer_writer(replay::Replayer& replayer, const Site& site, EventId last) {
  const std::vector<std::pair<EventId, How>> candidates = TRY(possible_writers(replayer, site.buffer, last));
  int searches = 0;
  for (const auto& [event, how] : std::views::reverse(candidates)) {
    if (auto known = TRY(transferred_to(replayer.capture(), event, site))) {
      if (*known) return *known;
      continue;
    }
    const bool stores = how == How::storage || how == How::address;
    const Bytes earlier = TRY(word_after(replayer, site, before(event)));
    // A frame often computes just what the one before it did.
    const bool wrote = earlier != TRY(word_after(replayer, site, event)) ||
                       (stores && TRY(replayer.capture().event(event)).kind == capture::Kind::dispatch &&
                        searches++ < most_searches && TRY(a_thread_stores(replayer, event, site)));
    if (wrote) return Write{site, {{event, stores ? Kind::storage : how == How::host_write ? Kind::host : Kind::copy}}};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Write> write_among(const Site& site, std::vector<HistoryRow> rows) {
  while (!rows.empty() && !rows.back().wrote()) rows.pop_back();
  if (rows.empty()) return std::nullopt;
  Write write{site, std::move(rows)};
  if (const auto& texel = write.row().source) write.source = Site{texel};
  if (const auto& bytes = write.row().source_buffer) write.source = Site{{}, bytes->first, bytes->second};
  return write;
}

bool writes(const analysis::Use& use) {
  return (use.access == analysis::Access::write || use.access == analysis::Access::read_write) &&
         use.how != How::initial_contents;
}

Result<bool> is_computed(replay::Replayer& replayer, ObjectId buffer, EventId event) {
  const std::array objects{analysis::stored_id(buffer)};
  const auto stores = [](const analysis::Use& use) {
    return writes(use) && (use.how == How::storage || use.how == How::address);
  };
  const std::optional<analysis::EventUse> first = TRY(Prober::of(replayer).uses())->of_objects(objects, stores).next();
  return first && first->event < event;
}

Result<std::optional<Write>> last_writer(replay::Replayer& replayer, const Site& site, EventId last) {
  if (last < EventId{1}) return std::nullopt;
  if (!site.texel) return last_buffer_writer(replayer, site, last);
  return write_among(site, TRY(last_write(replayer, *site.texel, last)));
}

Result<std::optional<Write>> writer_before(replay::Replayer& replayer, Write write) {
  const EventId event = write.row().event;
  write.rows.pop_back();
  if (std::optional<Write> earlier = write_among(write.site, std::move(write.rows))) return earlier;
  return last_writer(replayer, write.site, before(event));
}

}  // namespace gpuwhy::probe
