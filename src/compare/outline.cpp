#include "compare/outline.h"

#include "base/hash.h"
#include "capture/exported.h"
#include "capture/work_rows.h"
#include "webgpu/recording.h"

namespace gpuwhy::compare {
namespace {

using capture::Kind;
using capture::WorkRow;

// Names often hold a frame's number or an address.
uint64_t key_without_numbers(std::string_view text) {
  std::string letters;
  std::ranges::copy_if(text, std::back_inserter(letters), [](char one) { return one < '0' || one > '9'; });
  return key_of(letters);
}

// Uploads are inputs, which are better named at the draw that reads them, and whose padding is often uninitialised.
bool writes_image_from_gpu(std::string_view name) {
  constexpr auto starts =
      std::to_array<std::string_view>({"vkCmdCopyImage", "vkCmdBlit", "vkCmdResolve", "vkCmdClear"});
  return !name.contains("ToBuffer") && std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
}

class Outliner {
 public:
  Outliner(const capture::Capture& capture, EventId first, EventId last)
      : capture_(capture), first_(first), last_(last) {}

  Result<Outline> run() {
    exported_ = TRY(capture::Exported::of(capture_));
    outline_.has_arguments = !exported_ || TRY(webgpu::is_webgpu(capture_));
    outline_.executable = Path(webgpu::text_in(webgpu::at(TRY(capture_.meta("summary")), "program"))).filename();
    if (TRY(webgpu::is_webgpu(capture_))) recording_.emplace(TRY(webgpu::Recording::open(capture_)));
    for (const capture::Pass& pass : TRY(capture_.passes({})).items) {
      if (pass.first_event < first_ || pass.first_event > last_) continue;
      beginnings_[pass.first_event] = outline_.units.size();
      outline_.units.push_back({pass, pass.first_event, pass.last_event});
    }
    TRY(capture::each_work_row(capture_, [&](const WorkRow& row) {
      if (failure_) failure_ = take(row);
    }));
    TRY(Result(failure_));
    // WebGPU's passes run in the order of their submits.
    if (!recording_) std::ranges::stable_sort(outline_.units, {}, &Unit::first);
    for (const Unit& unit : outline_.units) outline_.keys.push_back(TRY(keys_of(unit)));
    return std::move(outline_);
  }

 private:
  // WebGPU's passes may be encoded at the same time, so there only an event's parents tell which holds it.
  size_t unit_around(const WorkRow& row) {
    if (!recording_) {
      const auto next = beginnings_.upper_bound(row.id);
      const size_t unit = next != beginnings_.begin() ? std::prev(next)->second : absent;
      return unit != absent && row.id <= outline_.units[unit].last ? unit : absent;
    }
    const auto parent = row.parent ? beginnings_.find(*row.parent) : beginnings_.end();
    if (parent == beginnings_.end()) return absent;
    if (row.kind == Kind::marker || row.kind == Kind::other) beginnings_.emplace(row.id, parent->second);
    return parent->second;
  }

  Result<void> take(const WorkRow& row) {
    size_t unit = unit_around(row);
    if (unit == absent && (row.id < first_ || row.id > last_)) return {};
    if (row.kind == Kind::marker) outline_.markers.insert(key_without_numbers(row.name));
    const bool runs_shaders = row.kind == Kind::draw || row.kind == Kind::dispatch;
    // With no passes at all, transfers are the program's work.
    const bool transfers = (row.kind == Kind::copy || row.kind == Kind::clear) && !row.name.contains("Query") &&
                           (writes_image_from_gpu(row.name) || beginnings_.empty());
    if (!transfers && (!runs_shaders || unit == absent)) return {};
    if (unit == absent) {
      unit = outline_.units.size();
      outline_.units.push_back({std::nullopt, row.id, row.id});
    }
    const uint64_t call = key_of({key_of(row.name), runs_shaders ? TRY(arguments_key(row)) : 0});
    const uint64_t program = row.program ? TRY(program_key(*row.program)) : 0;
    const uint64_t path = key_of(row.path);
    const uint64_t kind = std::to_underlying(row.kind);
    outline_.units[unit].members.push_back(row.id);
    outline_.units[unit].member_keys.push_back({key_of({call, program, path}), key_of({kind, program, path}),
                                                row.path.empty() ? key_of({call}) : key_of({kind, path}),
                                                key_of({kind})});
    outline_.calls.insert(call);
    if (runs_shaders) programs_of_[outline_.units[unit].first].insert(program);
    return {};
  }

  // Indirect calls name buffers, and ray traces addresses.
  Result<uint64_t> arguments_key(const WorkRow& row) {
    if (row.name.contains("Indirect") || row.name.contains("Rays")) return 0;
    if (recording_ || !exported_) return hash64(row.short_payload);
    const auto details = TRY(exported_->details_from(row.id));
    if (!details || details->first != row.id || details->second.arguments().empty()) return 0;
    outline_.has_arguments = true;
    return key_of(details->second.arguments());
  }

  Result<uint64_t> program_key(int64_t program) {
    const auto [entry, added] = programs_.try_emplace(program);
    uint64_t& key = entry->second;
    if (!added) return key;
    for (const capture::Shader& shader : TRY(capture_.shaders(program))) {
      const auto [code, is_new] = codes_.try_emplace(shader.code);
      if (is_new) code->second = hash64(TRY(capture_.chunk(shader.code)));
      key += key_of({code->second, key_of(shader.entry_point)});
    }
    if (recording_) {
      for (const webgpu::Stage& stage : recording_->objects.program(ObjectId{program}).stages)
        key += key_of(webgpu::text_in(webgpu::at(recording_->objects[stage.module].descriptor(), "code")));
    }
    if (key != 0) outline_.programs.insert(key);
    return key;
  }

  Result<Keys> keys_of(const Unit& unit) {
    if (!unit.pass) {
      const Keys& own = unit.member_keys[0];
      const capture::Event event = TRY(capture_.event(unit.first));
      return Keys{own[0], 0, 0, key_of({key_of(event.name), key_without_numbers(event.path)})};
    }
    const capture::Pass& pass = *unit.pass;
    uint64_t slots = key_of(pass.type);
    uint64_t shape = key_of({pass.width, pass.height});
    for (const capture::Target& target : TRY(capture_.targets_of_pass(pass.id))) {
      slots = key_of({slots, key_of(target.slot), target.number});
      shape = key_of({shape, target.format, target.mip});
    }
    if (pass.width != 0) outline_.targets.insert(shape);
    uint64_t programs = 0;
    for (const uint64_t program : programs_of_[unit.first]) programs += program;
    uint64_t members = 0;
    for (const Keys& member : unit.member_keys) members += member[0];

    // The name of an unmarked pass holds an id. An export's passes have no other.
    const bool is_named = !pass.path.empty() || (exported_ && !recording_) ||
                          (recording_ && !pass.name.contains(" pass to ") && pass.name != "Compute pass");
    const std::string name = is_named ? pass.path + "\n" + pass.name : "";
    if (is_named && pass.path.empty() && !pass.name.starts_with("unmarked"))
      outline_.markers.insert(key_without_numbers(pass.name));
    // An export may leave out the calls that tell a pass's type.
    const uint64_t loose_type = exported_ && !recording_ ? 0 : key_of(pass.type);
    const uint64_t own = key_of({key_of(pass.type), key_of(name)});
    return Keys{key_of({own, slots, shape, members}), is_named ? own : key_of({slots, shape, programs}),
                programs != 0 ? key_of({slots, programs}) : 0,
                is_named ? key_of({loose_type, key_without_numbers(name)}) : slots};
  }

  const capture::Capture& capture_;
  EventId first_;
  EventId last_;
  std::optional<capture::Exported> exported_;
  std::optional<webgpu::Recording> recording_;
  Outline outline_;
  std::map<EventId, size_t> beginnings_;
  std::unordered_map<int64_t, uint64_t> programs_;
  std::unordered_map<capture::ChunkId, uint64_t> codes_;
  std::unordered_map<EventId, std::set<uint64_t>> programs_of_;  // by a unit's first event
  Result<void> failure_;
};

}  // namespace

uint64_t key_of(std::initializer_list<uint64_t> parts) {
  return hash64({reinterpret_cast<const uint8_t*>(parts.begin()), parts.size() * sizeof(uint64_t)}) | 1;
}

uint64_t key_of(std::string_view text) {
  return hash64(text_bytes(text)) | 1;
}

Result<Outline> Outline::of(const capture::Capture& capture, std::span<const capture::Frame> frames) {
  if (frames.empty()) return Outliner(capture, EventId{0}, EventId{INT64_MAX}).run();
  return Outliner(capture, frames.front().first_event, frames.back().last_event).run();
}

}  // namespace gpuwhy::compare
