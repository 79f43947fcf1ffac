#include "import/recordings/tool_work.h"

#include "journal/journal.h"
#include "vulkan/codec/decode.h"
#include "vulkan/state/records.h"

namespace gpuwhy::import {
namespace {

using namespace vulkan;
using record::Type;

template <class Record>
Bytes encoded(const Record& changed) {
  WireWriter out;
  record::write(out, changed);
  return {out.bytes().begin(), out.bytes().end()};
}

Result<void> each_record(const Path& path, const std::function<Result<void>(uint64_t place, ByteView bytes)>& visit) {
  journal::Reader reader = TRY(journal::Reader::open(path));
  for (uint64_t place = 0; const std::optional<ByteView> bytes = TRY(reader.next()); ++place) TRY(visit(place, *bytes));
  return {};
}

Result<std::optional<Call>> call_in_record(ByteView bytes) {
  if (record::type_of(bytes) != Type::call) return std::nullopt;
  return peek_call(TRY(record::read<record::EncodedCall>(bytes)).bytes);
}

class RenderDocFilter {
 public:
  explicit RenderDocFilter(const RdcFrame& frame) : frame_(frame) {}

  Result<void> take(uint64_t place, ByteView bytes) {
    switch (record::type_of(bytes)) {
      case Type::header: {
        auto header = TRY(record::read<record::Header>(bytes));
        header.counts_submits = !frame_.number;
        header.first = frame_.number.value_or(0);
        work.edits[place] = encoded(header);
        return {};
      }
      case Type::begin: has_begun_ = true; return {};
      case Type::execute: trailing_.clear(); return {};
      case Type::call: return call(place, bytes);
      case Type::host_write:
        if (TRY(record::read<record::HostWrite>(bytes)).found) trailing_.push_back(place);
        return {};
      case Type::name:
      case Type::address:
      case Type::footprint:
      case Type::layouts:
      case Type::linear_layouts: trailing_.push_back(place); return {};
      case Type::produced_texels: produced_.push_back(place); return {};
      case Type::frame_end: return frame_end(place, TRY(record::read<record::FrameEnd>(bytes)));
      default: return {};
    }
  }

  ProgramsWork work;

 private:
  Result<void> call(uint64_t place, ByteView bytes) {
    const std::optional<Call> which = TRY(call_in_record(bytes));
    if (!which) return {};
    if (!std::string_view(schema::info(*which).arguments.name).starts_with("vkQueue")) trailing_.push_back(place);
    if (which != Call::vkCreateImage || has_begun_ || !frame_.presented) return {};
    Arena arena;
    const CallRef decoded = TRY(decode(TRY(record::read<record::EncodedCall>(bytes)).bytes, arena));
    const auto& creation = *decoded.as<args::vkCreateImage>();
    const VkImageCreateInfo& info = *creation.pCreateInfo;
    const RdcFrame::Presented& wanted = *frame_.presented;
    if (static_cast<uint64_t>(info.format) == wanted.format && info.extent.width == wanted.width &&
        info.extent.height == wanted.height) {
      alike_.push_back(id_in(*creation.pImage));
    }
    return {};
  }

  Result<void> frame_end(uint64_t place, record::FrameEnd end) {
    for (const uint64_t own : trailing_) work.edits[own] = {};
    end.number = frame_.number;
    if (frame_.presented) {
      // RenderDoc creates its own images first, so the program's are counted from the end.
      if (frame_.presented->later_alike >= alike_.size())
        return fail("RenderDoc's replay lacks the image that was presented; capture the program with `gpuwhy capture`");
      std::ranges::sort(alike_, std::greater());
      const ObjectId presented = alike_[frame_.presented->later_alike];
      // The layer kept the last draw's target as the picture.
      if (presented != end.image) {
        for (const uint64_t other : produced_) work.edits[other] = {};
      }
      end = {end.number, presented};
      work.presented.push_back(presented);
    }
    work.edits[place] = encoded(end);
    return {};
  }

  const RdcFrame& frame_;
  bool has_begun_ = false;
  std::vector<ObjectId> alike_;     // the images that have the presented one's format and size
  std::vector<uint64_t> trailing_;  // what the host did since the last batch
  std::vector<uint64_t> produced_;
};

class ReconstructFilter {
 public:
  explicit ReconstructFilter(uint64_t first) : first_(first) {}

  Result<void> take(uint64_t place, ByteView bytes) {
    switch (record::type_of(bytes)) {
      case Type::header: {
        auto header = TRY(record::read<record::Header>(bytes));
        header.first = first_;
        work.edits[place] = encoded(header);
        return {};
      }
      case Type::note:
        // Those submits loaded a trimmed trace's state, and were no part of the frame.
        if (TRY(record::read<record::Note>(bytes)).text.contains("ran before the capture began"))
          work.edits[place] = {};
        return {};
      case Type::call: return call(place, TRY(call_in_record(bytes)));
      case Type::recording: return recording(TRY(record::read<record::Recording>(bytes)));
      case Type::execute: execute(place, TRY(record::read<record::Execute>(bytes))); return {};
      case Type::frame_end: frame_end(place, TRY(record::read<record::FrameEnd>(bytes))); return {};
      case Type::image_hashes:
        if (sources_.contains(TRY(record::read<record::ImageHashes>(bytes)).image)) work.edits[place] = {};
        return {};
      default: return {};
    }
  }

  ProgramsWork work;

 private:
  // By the image that is copied to.
  using Sources = std::map<ObjectId, ObjectId>;

  struct Submit {
    std::vector<uint64_t> places;
    Sources copies;
    bool only_copies = true;
  };

  Result<void> call(uint64_t place, std::optional<Call> which) {
    if (which == Call::vkQueueSubmit || which == Call::vkQueueSubmit2) last_ = {.places = {place}};
    if (which != Call::vkQueuePresentKHR) return {};
    const Submit before = std::exchange(last_, {});
    if (before.copies.empty() || !before.only_copies) return {};
    for (const uint64_t own : before.places) work.edits[own] = {};
    for (const auto& [to, from] : before.copies) sources_[to] = from;
    ++dropped_submits_;
    return {};
  }

  Result<void> recording(const record::Recording& commands) {
    copiers_.erase(commands.command_buffer);
    Sources copies;
    Arena arena;
    for (WireReader in(commands.calls); !in.at_end(); arena.reset()) {
      const CallRef command = TRY(decode(in, arena));
      if (const auto* blit = command.as<args::vkCmdBlitImage>()) {
        copies[id_in(blit->dstImage)] = id_in(blit->srcImage);
      } else if (const auto* copy = command.as<args::vkCmdCopyImage>()) {
        copies[id_in(copy->dstImage)] = id_in(copy->srcImage);
      } else if (command.call() != Call::vkCmdPipelineBarrier) {
        return {};
      }
    }
    copiers_[commands.command_buffer] = std::move(copies);
    return {};
  }

  void execute(uint64_t place, record::Execute batch) {
    last_.places.push_back(place);
    for (const ObjectId commands : batch.command_buffers) {
      const auto found = copiers_.find(commands);
      last_.only_copies = last_.only_copies && found != copiers_.end();
      if (found != copiers_.end()) last_.copies.insert(found->second.begin(), found->second.end());
    }
    batch.submit -= dropped_submits_;
    work.edits[place] = encoded(batch);
  }

  void frame_end(uint64_t place, record::FrameEnd end) {
    if (end.number) end.number = first_ + frames_++;
    if (const auto source = sources_.find(end.image); source != sources_.end()) {
      end.image = source->second;
      work.presented.push_back(end.image);
    }
    work.edits[place] = encoded(end);
  }

  uint64_t first_;
  uint64_t frames_ = 0;
  uint64_t dropped_submits_ = 0;
  std::map<ObjectId, Sources> copiers_;  // the command buffers that hold nothing but copies of images, and barriers
  Submit last_;
  Sources sources_;
};

}  // namespace

Result<ProgramsWork> without_renderdoc(const Path& journal, const RdcFrame& frame) {
  RenderDocFilter filter(frame);
  TRY(each_record(journal, std::bind_front(&RenderDocFilter::take, &filter)));
  return std::move(filter.work);
}

Result<ProgramsWork> without_gfxreconstruct(const Path& journal, uint64_t first) {
  ReconstructFilter filter(first);
  TRY(each_record(journal, std::bind_front(&ReconstructFilter::take, &filter)));
  return std::move(filter.work);
}

}  // namespace gpuwhy::import
