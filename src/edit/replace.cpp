#include "edit/replace.h"

#include "base/hash.h"
#include "base/text.h"
#include "base/tool.h"
#include "capture/amender.h"
#include "edit/creations.h"
#include "edit/fit.h"
#include "edit/source.h"
#include "spirv/editing.h"
#include "vulkan/codec/decode.h"
#include "vulkan/state/records.h"
#include "vulkan/state/shaders.h"

namespace gpuwhy::edit {
namespace {

using analysis::Stage;
using analysis::stored_id;
using vulkan::CallRef;
using vulkan::ObjectId;

Result<uint32_t> vulkan_minor(const capture::Capture& capture) {
  const std::string api = TRY(capture.meta("summary")).value("api", "");
  return parse_number<uint32_t>(std::string_view(api).substr(api.rfind('.') + 1)).value_or(0);
}

Json report_of(analysis::Catalog& catalog, const Replacement& one, const std::set<std::string>& problems) {
  std::set<ObjectId> holders;
  for (const Stage& stage : one.old.stages) holders.insert(stage.object);
  Json report{{"stage", one.old.stages.front().name}, {"entry_point", one.old.stages.front().entry_point},
              {"source", one.source.string()},        {"objects", Json::array()},
              {"programs", one.old.programs.size()},  {"problems", problems}};
  for (const ObjectId holder : holders) report["objects"].push_back(catalog.objects.reference(holder));
  return report;
}

Bytes as_payload(ByteView call) {
  WireWriter out;
  vulkan::record::write(out, vulkan::record::EncodedCall{call});
  return {out.bytes().begin(), out.bytes().end()};
}

class Rewrite {
 public:
  Rewrite(const capture::Capture& capture, capture::Amender& copy) : capture_(capture), copy_(copy) {}

  Result<void> apply(const Replacement& one) {
    const capture::ChunkId old_code = TRY(copy_.add_chunk(one.old.code));
    const capture::ChunkId code = TRY(copy_.add_chunk(one.code));
    for (const ObjectId module : one.old.whole_modules) {
      set_code(TRY(creation_of(module)), 0, one.code, arena_);
      TRY(copy_.set_shader(std::nullopt, {"", "", stored_id(module), old_code}, stored_id(module), code));
    }
    std::optional<capture::ObjectId> added;
    std::set<ObjectId> left;
    for (const Stage& stage : one.old.stages) {
      if (one.old.whole_modules.contains(stage.object)) continue;
      const CallRef creation = TRY(creation_of(stage.creator));
      const capture::Shader row{stage.name, stage.entry_point, stored_id(stage.object), old_code};
      if (stage.object == stage.creator) {
        set_code(creation, stage.index, one.code, arena_);
        TRY(copy_.set_shader(std::nullopt, row, row.object, code));
        continue;
      }
      // The module goes on serving others, so these stages get one of their own.
      if (!added) added = TRY(add_module(one, code));
      set_module(creation, stage.index, analysis::vulkan_id(*added));
      const bool still_used = std::ranges::contains(shaders_in(creation), stage.object, &vulkan::ShaderUse::module);
      TRY(copy_.set_link(stored_id(stage.creator), row.object, still_used));
      TRY(copy_.set_link(stored_id(stage.creator), *added, true));
      if (!left.insert(stage.object).second) continue;
      for (const ObjectId program : one.old.programs)
        TRY(copy_.set_shader(static_cast<int64_t>(program), row, *added, code));
    }
    return {};
  }

  Result<void> store() {
    for (const auto& [id, creation] : creations_) TRY(copy_.set_payload(stored_id(id), as_payload(encoded(creation))));
    return {};
  }

 private:
  Result<CallRef> creation_of(ObjectId id) {
    if (const auto known = creations_.find(id); known != creations_.end()) return known->second;
    const CallRef call = TRY(analysis::call_in(TRY(capture_.payload(stored_id(id))), arena_));
    return creations_.emplace(id, call).first->second;
  }

  Result<capture::ObjectId> add_module(const Replacement& one, capture::ChunkId code) {
    const capture::ObjectId id = TRY(copy_.unused_id());
    TRY(copy_.add_object(id, "shader_module", one.source.filename().string(),
                         as_payload(module_creation(analysis::vulkan_id(id), one.code))));
    TRY(copy_.add_module(id, code));
    return id;
  }

  const capture::Capture& capture_;
  capture::Amender& copy_;
  Arena arena_;
  std::map<ObjectId, CallRef> creations_;
};

}  // namespace

Result<Replacements> prepare(const capture::Capture& capture, std::span<const ReplacementRequest> requests) {
  analysis::Catalog catalog(capture);
  Replacements all;
  for (const ReplacementRequest& request : requests) {
    const Source source = TRY(Source::read(request.source));
    Replacement one{.old = TRY(choose_shader(catalog, request.shader, source.stage())), .source = request.source};
    const Stage& stage = one.old.stages.front();
    if (!source.stage().empty() && source.stage() != stage.name) {
      return fail("{} is a {} shader, but `{}` is a {} shader; name a shader of the same stage",
                  request.source.string(), source.stage(), request.shader, stage.name);
    }
    for (const Replacement& earlier : all) {
      if (std::ranges::any_of(one.old.stages, [&](const Stage& own) { return earlier.old.has(own); }))
        return fail("`{}` is replaced twice; give each shader once", request.shader);
    }
    const Wanted wanted{stage.name, stage.entry_point, spirv::version_of(one.old.code), TRY(vulkan_minor(capture))};
    one.code = TRY(source.compile(wanted, request.function));
    TRY(check_layouts(catalog, one));
    all.push_back(std::move(one));
  }
  for (Replacement& one : all) one.report = report_of(catalog, one, TRY(new_mismatches(catalog, one, all)));
  TRY(catalog.objects.check());
  return all;
}

std::string identity_of(const Replacements& replacements) {
  std::string identity;
  for (const Replacement& one : replacements) {
    for (const Stage& stage : one.old.stages)
      identity += std::format("{}.{} ", std::to_underlying(stage.creator), stage.index);
    identity += std::format("{} {}\n", hash64(one.code), json_text(one.report));
  }
  return identity;
}

Result<void> write_replaced(const capture::Capture& capture, const Replacements& replacements, const Path& copy,
                            const Path& shown) {
  capture::Amender amender = TRY(capture::Amender::copy(capture.path(), copy, shown));
  Json summary = TRY(capture.meta("summary"));
  Rewrite rewrite(capture, amender);
  for (const Replacement& one : replacements) {
    TRY(rewrite.apply(one));
    summary["replaced"].push_back(one.report);
  }
  TRY(rewrite.store());
  TRY(amender.set_meta("summary", summary));
  return amender.finish();
}

Result<capture::Capture> open_replaced(const Path& file, const Replacements& replacements) {
  capture::Capture original = TRY(capture::Capture::open(file));
  if (replacements.empty()) return original;
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(temporary_root() / "replaced"));
  const Path copy = folder.path() / file.filename();
  TRY(write_replaced(original, replacements, copy, copy));
  capture::Capture opened = TRY(capture::Capture::open(copy));
  // SQLite looks at the file's folder only when it first reads.
  TRY(opened.last_event());
  return opened;
}

}  // namespace gpuwhy::edit
