#include "import/journal_import.h"

#include "base/interrupt.h"
#include "import/callstack_table.h"
#include "import/check_log.h"
#include "import/vulkan_events.h"
#include "journal/journal.h"
#include "vulkan/codec/decode.h"

namespace gpuwhy::import {
namespace {

using namespace vulkan;
using capture::Role;
using record::Type;

std::string version_text(uint32_t version) {
  return std::format("{}.{}", VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version));
}

class Importer {
 public:
  explicit Importer(capture::Writer& writer)
      : writer_(writer), objects_(writer), tree_(writer), events_(writer, objects_, tree_) {
    events_.on_command = [this](ObjectId command_buffer, uint64_t offset, capture::EventId event) {
      callstacks_.attach(command_buffer, offset, event);
      checks_.command(command_buffer, offset, event);
    };
  }

  Result<void> take(ByteView bytes) {
    switch (record::type_of(bytes)) {
      case Type::header: return header(bytes);
      case Type::note: return note(bytes);
      case Type::begin: begun_ = true; return {};
      case Type::end: ended_ = true; return {};
      case Type::call: return call(bytes);
      case Type::queue: {
        const auto queue = TRY(record::read<record::Queue>(bytes));
        return objects_.add_queue(queue.id, queue.family, queue.index);
      }
      case Type::name: {
        const auto name = TRY(record::read<record::Name>(bytes));
        if (capture::Object* object = objects_.row(name.object)) object->name = name.text;
        return {};
      }
      case Type::retired:
        if (capture::Object* object = objects_.row(TRY(record::read<record::Retired>(bytes)).object)) {
          object->destroyed = capture::EventId{0};
        }
        return {};
      case Type::address: has_addresses_ = true; return writer_.add(Role::setup, bytes);
      case Type::initial_structure: return with_bulk<record::InitialStructure>(Role::initial, bytes);
      case Type::callstacks: return callstacks_.keep(TRY(record::read<record::Callstacks>(bytes)));
      case Type::modules: callstacks_.keep(TRY(record::read<record::Modules>(bytes))); return {};
      case Type::host_wait: checks_.wait(TRY(record::read<record::HostWait>(bytes)), tree_.last()); return {};
      case Type::layer_message: checks_.message(TRY(record::read<record::LayerMessage>(bytes))); return {};
      case Type::structure_address:
      case Type::group_handles:
      case Type::footprint:
      case Type::shared_memory:
      case Type::layouts:
      case Type::linear_layouts:
      case Type::query_result: return writer_.add(Role::setup, bytes);
      case Type::open_label: return events_.open_label(TRY(record::read<record::OpenLabel>(bytes)));
      case Type::initial_memory: return with_bulk<record::InitialMemory>(Role::initial, bytes);
      case Type::initial_texels: return with_bulk<record::InitialTexels>(Role::initial, bytes);
      case Type::produced_texels: produced_.emplace_back(bytes.begin(), bytes.end()); return {};
      case Type::buffer_hashes:
      case Type::image_hashes: return writer_.add(Role::expected, bytes);
      case Type::host_write:
        return host_event(TRY(record::read<record::HostWrite>(bytes)).found ? "memory contents" : "host write", bytes);
      case Type::host_texels: return host_event("host image copy", bytes);
      case Type::recording: return recording(TRY(record::read<record::Recording>(bytes)));
      case Type::execute: return events_.execute(TRY(record::read<record::Execute>(bytes)));
      case Type::frame_end: return frame_end(TRY(record::read<record::FrameEnd>(bytes)));
    }
    return record::damaged(record::type_of(bytes));
  }

  Result<void> finish(const JournalImport& job) {
    if (!ended_ && (!job.may_end_early || summary_.empty())) {
      return fail("the program's journal ends early; check that the disk has room, and capture again");
    }
    if (!ended_) TRY(note_early_end());
    const capture::Callstacks stacks = TRY(callstacks_.finish(job.addr2line, job.output.parent_path(), lacks_));
    TRY(tree_.finish([&](const capture::Pass& pass) { return events_.name_of(pass); }));
    TRY(objects_.finish());
    Json counts = tree_.counts();
    counts["objects"] = objects_.count();
    summary_["command"] = job.command;
    summary_["complete"] = ended_;
    summary_["callstacks"] = !stacks.of_events.empty();
    summary_["counts"] = counts;
    summary_["memory"] = objects_.memory_summary();
    summary_["device_addresses"] = has_addresses_ && objects_.graph().uses_addresses();
    summary_["validation_messages"] = checks_.messages();
    summary_["lacks"] = lacks_;
    TRY(checks_.write(writer_));
    TRY(writer_.set_meta("summary", summary_));
    TRY(writer_.finish());
    return stacks.of_events.empty() ? Result<void>{} : capture::add_callstacks(job.output, job.shown, stacks);
  }

 private:
  Result<void> header(ByteView bytes) {
    const auto header = TRY(record::read<record::Header>(bytes));
    summary_ = {{"api", "Vulkan " + version_text(header.api_version)},
                {"program", header.program},
                {"device",
                 {{"name", header.device},
                  {"driver", header.driver},
                  {"vendor_id", header.vendor_id},
                  {"device_id", header.device_id}}},
                {header.counts_submits ? "first_submit" : "first_frame", header.first},
                {"hidden_extensions", header.hidden_extensions}};
    return writer_.add(Role::setup, bytes);
  }

  // The layer repeats its notes.
  Result<void> note(ByteView bytes) {
    const auto note = TRY(record::read<record::Note>(bytes));
    const std::string lack = note.prevents_replay ? "it cannot be replayed: " + note.text : note.text;
    if (std::ranges::contains(lacks_, lack)) return {};
    lacks_.push_back(lack);
    return writer_.add(Role::setup, bytes);
  }

  Result<void> note_early_end() {
    record::Note lack{"the program ended while its starting state was being read", true};
    if (begun_) {
      lack = {
          "the program ended during the capture, so its last submit may never have finished, and only whole "
          "frames have a picture to verify against"};
    }
    WireWriter bytes;
    record::write(bytes, lack);
    return note(bytes.bytes());
  }

  Result<void> recording(const record::Recording& commands) {
    callstacks_.forget(commands.command_buffer);
    checks_.forget(commands.command_buffer);
    events_.keep(commands);
    return {};
  }

  // Replay creates and binds everything before it starts, so those calls are kept for it whenever they were made.
  Result<void> call(ByteView payload) {
    const ByteView bytes = TRY(record::read<record::EncodedCall>(payload)).bytes;
    Arena arena;
    const CallRef decoded = TRY(decode(bytes, arena));
    if (begun_) {
      TRY(events_.host_call(decoded, payload));
      checks_.host_call(decoded.call(), tree_.last());
    }
    if (created_member(decoded.call()) != nullptr) {
      return objects_.create(payload, bytes, begun_ ? std::optional(tree_.last()) : std::nullopt);
    }
    const bool binds = decoded.call() == Call::vkBindBufferMemory || decoded.call() == Call::vkBindImageMemory;
    if (binds) TRY(objects_.bind(decoded));
    if (binds || decoded.call() == Call::vkCreateDevice) return writer_.add(Role::setup, payload);
    if (begun_) return {};
    TRY(writer_.add(Role::initial, payload));
    return index_changes(writer_, decoded, std::nullopt);
  }

  template <class Record>
  Result<void> with_bulk(Role role, ByteView bytes, std::optional<int64_t> frame = std::nullopt) {
    auto whole = TRY(record::read<Record>(bytes));
    const ByteView bulk = std::exchange(whole.bytes, {});
    WireWriter head;
    record::write(head, whole);
    return writer_.add(role, head.bytes(), bulk, frame);
  }

  Result<void> host_event(const char* name, ByteView payload) {
    TRY(tree_.add({.name = name}, payload));
    return {};
  }

  Result<void> frame_end(const record::FrameEnd& end) {
    capture::Frame frame{.number = end.number, .mip = end.mip, .layer = end.layer};
    if (end.image != ObjectId::none) frame.image = stored_id(end.image);
    const int64_t id = TRY(tree_.end_frame(frame));
    for (const Bytes& piece : std::exchange(produced_, {}))
      TRY(with_bulk<record::ProducedTexels>(Role::produced, piece, id));
    return {};
  }

  capture::Writer& writer_;
  ObjectTable objects_;
  EventTree tree_;
  VulkanEvents events_;
  CallstackTable callstacks_;
  CheckLog checks_;
  Json summary_ = Json::object();
  std::vector<std::string> lacks_;
  std::vector<Bytes> produced_;  // held until its frame ends, so that a journal cut short gives no half picture
  bool begun_ = false;
  bool ended_ = false;
  bool has_addresses_ = false;
};

}  // namespace

Result<void> import_journal(const JournalImport& job) {
  journal::Reader reader = TRY(journal::Reader::open(job.journal));
  capture::Writer writer = TRY(capture::Writer::create(job.output, job.shown));
  Importer importer(writer);
  for (uint64_t place = 0; const std::optional<ByteView> record = TRY(reader.next()); ++place) {
    TRY(InterruptGuard::check());
    const auto edit = job.edits.find(place);
    if (edit == job.edits.end()) {
      TRY(importer.take(*record));
    } else if (!edit->second.empty()) {
      TRY(importer.take(edit->second));
    }
  }
  return importer.finish(job);
}

}  // namespace gpuwhy::import
