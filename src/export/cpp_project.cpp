#include "export/cpp_project.h"

#include <chrono>

#include "base/interrupt.h"
#include "base/text.h"
#include "export/device_source.h"
#include "export/memory_plan.h"
#include "export/outline.h"
#include "export/ray_tables.h"
#include "export/source_text.h"
#include "export/used_objects.h"
#include "replay/player.h"

namespace gpuwhy::repro {
namespace {

using namespace vulkan;
using capture::EventId;
using record::Type;

struct CopiedFile {
  const char* path;
  const char* text;
};
constexpr CopiedFile copied_files[] = {
#include "export/copied_files.inc"
};

constexpr int64_t events_between_checks = 16384;
constexpr std::chrono::seconds time_between_reports{2};

// Follows replay::Replayer, with statements where that moves bytes.
class Exporter {
 public:
  Exporter(const capture::Capture& capture, const ProjectRequest& request, replay::Setup& setup, ProjectFolder& folder)
      : capture_(capture),
        request_(request),
        setup_(setup),
        folder_(folder),
        sources_(folder),
        transcript_(folder, sources_, addresses_),
        memory_(setup, addresses_, transcript_, sources_),
        tables_(setup, transcript_) {
    objects_.emplace(setup, transcript_.device());
  }

  Result<ProjectSummary> write() {
    TRY(choose_objects());
    sources_.enter("create", "create_device");
    TRY(write_device(setup_, addresses_, sources_));
    TRY(create_objects());
    sources_.enter("restore", "restore_contents");
    TRY(restore());
    sources_.enter("play", "play");
    TRY(play());
    sources_.heading("The end");
    sources_.enter("destroy", "destroy_everything");
    transcript_.submit();
    texels_.reset();
    objects_.reset();
    sources_.add("close_device();");
    transcript_.set_muted(true);
    return ProjectSummary{created_,
                          transcript_.calls(),
                          folder_.data_bytes(),
                          sources_.finish(transcript_.load_functions()),
                          !addresses_.empty(),
                          has_structures()};
  }

 private:
  [[nodiscard]] bool has_structures() const {
    return std::ranges::contains(used_, AccelerationStructure::object_type, &Object::type);
  }

  Result<void> check(std::string_view doing, EventId event) {
    if (std::to_underlying(event) % events_between_checks != 0) return {};
    if (const auto now = std::chrono::steady_clock::now();
        event != EventId{} && now - reported_ > time_between_reports) {
      reported_ = now;
      request_.progress(std::format("{} event {}", doing, std::to_underlying(event)));
    }
    TRY(InterruptGuard::check());
    return folder_.check();
  }

  // What the frames do not use is then treated as if the program had destroyed it before them.
  Result<void> choose_objects() {
    TRY(capture_.each_record(capture::Role::initial, [&](ByteView payload) -> Result<void> {
      if (record::type_of(payload) != Type::call) return {};
      return objects_->restore_set(TRY(record::read<record::EncodedCall>(payload)).bytes);
    }));
    UsedObjects used = TRY(used_objects(capture_, setup_, objects_->initial_updates(),
                                        request_.picture.transform([](const PictureChoice& one) { return one.image; }),
                                        [&](EventId event) { return check("reading", event); }));
    used_ = std::move(used.all);
    for (Object* object : setup_.graph.all()) {
      if (std::ranges::binary_search(used_, object->id, {}, &Object::id)) continue;
      object->alive = false;
      setup_.first_layouts.erase(object->id);
    }
    if (used.by_address) addresses_ = Addresses(setup_);
    for (const Object* object : used_) {
      const auto* image = setup_.graph.find<Image>(object->id);
      if (image == nullptr || image->is_tiled()) continue;
      const auto row = TRY(capture_.object(capture::ObjectId{static_cast<int64_t>(image->id)}));
      if (row)
        setup_.lives[image->id] = {row->created.value_or(EventId{0}), row->destroyed.value_or(EventId{INT64_MAX})};
    }
    return {};
  }

  // Makes them in order of creation, so that no command has to.
  Result<void> create_all(bool sets) {
    HandleMap& handles = *objects_;
    for (const Object* object : used_) {
      if ((object->type == DescriptorSet::object_type) != sets) continue;
      if (sets && object->alive) transcript_.expect(*object);
      if (handles.handle_of(object->type, object->id) != 0) ++created_;
    }
    // Objects keeps the error of a creation for whoever decodes next.
    Arena arena;
    TRY(objects_->decode(setup_.device_creation, arena));
    return {};
  }

  Result<void> create_objects() {
    transcript_.set_muted(true);
    transfer_ = TRY(Transfer::create(transcript_.device().gpu()));
    transcript_.set_muted(false);
    texels_.emplace(transcript_, transfer_->batch());
    objects_->set_adapter([&](const Object& object, CallRef, Arena&) -> Result<void> {
      transcript_.expect(object);
      return {};
    });
    sources_.enter("create_resources");
    TRY(objects_->create_resources());
    sources_.enter("place_resources");
    memory_.give_memory();
    sources_.enter("create_objects");
    if (has_structures()) TRY(objects_->create_structures_and_queries());
    TRY(create_all(false));
    tables_.write_handles();
    sources_.enter("create_descriptor_sets");
    return create_all(true);
  }

  // Null if the project does without it.
  [[nodiscard]] Image* created_image(ObjectId id) const {
    auto* image = setup_.graph.find<Image>(id);
    return image != nullptr && image->handle != 0 ? image : nullptr;
  }

  Result<void> restore_structure(const record::InitialStructure& piece, ByteView bulk) {
    const auto* structure = setup_.graph.find<AccelerationStructure>(piece.structure);
    if (structure == nullptr || structure->handle == 0) return {};
    if (piece.offset != serialised_.size() || piece.whole_size < size_t{2} * VK_UUID_SIZE)
      return record::damaged(piece.type);
    serialised_.insert(serialised_.end(), bulk.begin(), bulk.end());
    if (serialised_.size() < piece.whole_size) return {};
    const Bytes whole = std::exchange(serialised_, {});
    transcript_.add(std::format("restore_structure({}, {}, {});", transcript_.name_of(*structure), whole.size(),
                                transcript_.printer().stored(whole)));
    return {};
  }

  Result<void> restore_contents(ByteView payload, ByteView bulk) {
    TRY(check("", EventId{}));
    if (record::type_of(payload) == Type::initial_texels) {
      const auto texels = TRY(record::read<record::InitialTexels>(payload));
      if (Image* image = created_image(texels.image)) return texels_->upload(*image, texels.box, bulk);
    } else if (record::type_of(payload) == Type::initial_structure) {
      return restore_structure(TRY(record::read<record::InitialStructure>(payload)), bulk);
    } else if (record::type_of(payload) == Type::initial_memory) {
      // With no bytes it is all zeros, as the runtime's memory is.
      const auto contents = TRY(record::read<record::InitialMemory>(payload));
      memory_.write(contents.memory, {{{contents.offset, bulk}}});
    }
    return {};
  }

  Result<void> restore() {
    Batch& batch = transfer_->batch();
    for (const Object* object : used_) {
      if (const auto* pool = setup_.graph.find<QueryPool>(object->id))
        batch.gpu().vk->vkCmdResetQueryPool(batch.commands(), pool->as<VkQueryPool>(), 0, pool->written.size());
    }
    // All images are readied before any is written, as leaving UNDEFINED may spoil another that shares its memory.
    for (auto [id, ready] : setup_.first_layouts) {
      Image& image = *created_image(id);
      std::ranges::fill(image.layouts, VK_IMAGE_LAYOUT_UNDEFINED);
      std::ranges::replace_if(
          ready, [](VkImageLayout layout) { return layout != VK_IMAGE_LAYOUT_UNDEFINED; }, VK_IMAGE_LAYOUT_GENERAL);
      batch.transition(image, ready);
    }
    TRY(capture_.each_data(capture::Role::initial, std::nullopt,
                           [&](ByteView payload, ByteView bulk) { return restore_contents(payload, bulk); }));
    for (const auto& [id, layouts] : setup_.first_layouts) batch.transition(*created_image(id), layouts);
    return run();
  }

  Result<void> run() {
    TRY(transfer_->flush());
    transcript_.submit();
    return {};
  }

  Result<void> host_step(replay::Player& player, ByteView payload) {
    if (record::type_of(payload) == Type::host_texels) {
      const auto texels = TRY(record::read<record::HostTexels>(payload));
      Image* image = created_image(texels.image);
      return image != nullptr ? texels_->upload(*image, texels.box, texels.bytes) : Result<void>{};
    }
    if (record::type_of(payload) != Type::call) {
      const auto write = TRY(record::read<record::HostWrite>(payload));
      memory_.write(write.memory, write.runs);
      return {};
    }
    const ByteView bytes = TRY(record::read<record::EncodedCall>(payload)).bytes;
    const std::optional<Call> call = peek_call(bytes);
    Arena arena;
    replay::IdMap ids;
    if (call == Call::vkUpdateDescriptorSets) return objects_->update_sets(bytes);
    if (call == Call::vkResetQueryPool) {
      const auto& reset = TRY(decode(bytes, arena)).get<args::vkResetQueryPool>();
      const auto* pool = setup_.graph.find<QueryPool>(reset.queryPool);
      if (pool != nullptr && pool->handle != 0) player.reset_queries(pool->id, reset.firstQuery, reset.queryCount);
    } else if (call == Call::vkTransitionImageLayout) {
      player.transition(TRY(decode(bytes, arena, &ids)).get<args::vkTransitionImageLayout>());
    }
    return {};
  }

  Result<void> command(replay::Player& player, ByteView payload, bool to_cut) {
    const ByteView bytes = TRY(record::read<record::EncodedCall>(payload)).bytes;
    const std::optional<std::string> translation = TRY(tables_.translation_for(bytes));
    if (!translation) return player.command(bytes, to_cut);
    player.pause();
    TRY(run());
    transcript_.add(*translation);
    TRY(player.command(bytes, to_cut));
    // Uploading may submit, which loses what is bound.
    player.pause();
    transcript_.add("restore_tables();");
    return {};
  }

  Result<void> leave_batch(replay::Player& player) {
    if (!player.batch()) return {};
    player.pause();
    player.enter_batch(std::nullopt);
    return run();
  }

  Result<void> write_picture(replay::Player& player) {
    Image* image = created_image(request_.picture->image);
    if (image == nullptr) return fail("the picture's image has no memory; name another with --resource");
    player.pause();
    TRY(run());
    sources_.enter("save_picture");
    TRY(texels_->write_picture(*image, *request_.picture));
    return run();
  }

  Result<void> play() {
    replay::Rays rays(setup_, transcript_.device(), *transfer_);
    replay::Player player(setup_, *objects_, rays, transfer_->batch(), {.earlier_queries = setup_.query_results});
    Outline outline = TRY(Outline::read(capture_, sources_));
    const EventId picture_event = request_.picture ? request_.picture->event : EventId{};
    // As for `image`, a picture of a draw's target ends its pass early.
    const std::optional<capture::Pass> around = TRY(capture_.pass_at(picture_event));
    const EventId cut_pass = around && picture_event < around->last_event ? around->first_event : EventId{};

    TRY(capture_.each_step(EventId{1}, EventId{INT64_MAX}, [&](const capture::Step& step) -> Result<void> {
      TRY(check("writing", step.id));
      const bool changes_batch = step.batch != player.batch();
      if (changes_batch) TRY(leave_batch(player));
      outline.before(step.id, changes_batch);
      if (changes_batch && step.batch) {
        transfer_->batch().barrier();
        player.enter_batch(step.batch);
      }
      if (!step.payload.empty()) {
        transcript_.set_event(step.id);
        TRY(step.batch ? command(player, step.payload, step.id == cut_pass) : host_step(player, step.payload));
        transcript_.set_event({});
      }
      outline.after(step.id);
      if (step.id != picture_event) return {};
      TRY(write_picture(player));
      outline.go_on();
      return {};
    }));
    outline.after(EventId{INT64_MAX});
    TRY(leave_batch(player));
    return run();
  }

  const capture::Capture& capture_;
  const ProjectRequest& request_;
  replay::Setup& setup_;
  ProjectFolder& folder_;
  Sources sources_;
  Addresses addresses_;
  Transcript transcript_;
  MemoryPlan memory_;
  RayTables tables_;
  std::vector<Object*> used_;
  uint64_t created_ = 0;
  Bytes serialised_;  // the pieces so far of an acceleration structure
  std::chrono::steady_clock::time_point reported_ = std::chrono::steady_clock::now();
  // These write their calls to destroy as they go.
  std::optional<replay::Objects> objects_;
  std::unique_ptr<Transfer> transfer_;
  std::optional<Texels> texels_;
};

// In a block of code, where nothing is markup.
std::string about_text(const record::Header& header, bool has_picture) {
  return std::format("{} It was captured with:\n\n    program {}\n    device  {}\n    driver  {}",
                     has_picture ? "The picture is the one that `gpuwhy image` writes for the capture."
                                 : "It writes no picture, as the capture has no final image.",
                     string_literal(header.program), string_literal(header.device), string_literal(header.driver));
}

}  // namespace

Result<ProjectSummary> write_cpp_project(const capture::Capture& capture, const ProjectRequest& request) {
  const InterruptGuard guard;
  ProjectFolder folder = TRY(ProjectFolder::begin(request.folder, request.force));
  const std::unique_ptr<replay::Setup> setup = TRY(replay::Setup::load(capture));
  ProjectSummary summary = TRY(Exporter(capture, request, *setup, folder).write());
  for (const auto& [path, text] : copied_files) {
    const std::string listed = replaced(text, "@SOURCES@", joined(summary.sources, "\n  "));
    folder.write(path, replaced(listed, "@ABOUT@", about_text(setup->header, request.picture.has_value())));
  }
  TRY(InterruptGuard::check());
  TRY(folder.install(capture.path()));
  return summary;
}

}  // namespace gpuwhy::repro
