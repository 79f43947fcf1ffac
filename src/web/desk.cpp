#include "web/desk.h"

#include "base/daemon.h"
#include "base/hash.h"

namespace gpuwhy::web {
namespace {

constexpr auto own_verbs = std::to_array<std::string_view>({"files", "rows", "locate", "timeline", times_job});
constexpr size_t most_rows = 1000;
constexpr size_t most_slices = 4000;

template <class T>
std::vector<T> unpacked(std::string_view bytes) {
  std::vector<T> items;
  items.reserve(bytes.size() / sizeof(T));
  for (; bytes.size() >= sizeof(T); bytes.remove_prefix(sizeof(T))) items.push_back(load<T>(bytes.data()));
  return items;
}

Json job_for(std::string_view verb, size_t file, const Json& arguments) {
  return {{"verb", verb}, {"file", file}, {"arguments", arguments}};
}

RowChoice choice_in(const Json& arguments) {
  return {arguments.value("search", ""),           arguments.value("flat", false),
          arguments.value("slowest_first", false), arguments.value("every_call", false),
          arguments.value("open", false),          arguments.value("toggled", std::set<int64_t>())};
}

}  // namespace

bool Desk::offers(std::string_view verb, size_t file) const {
  return file < files_.size() && (std::ranges::contains(own_verbs, verb) || offered_operation(verb) != nullptr);
}

std::string Desk::version() const {
  std::string identities;
  for (const Path& file : files_) identities += file_identity(file);
  return std::format("{:x}", hash64(text_bytes(identities)));
}

Result<EventIndex*> Desk::index_of(size_t file) {
  Kept& kept = kept_[file];
  const std::string identity = file_identity(files_[file]);
  if (kept.index && kept.identity == identity) return &*kept.index;
  // Others wait for this too, so it goes on when its own caller has left.
  const Reply read = TRY(jobs_.run(job_for(outline_job, file, Json::object()), [](std::string_view) { return true; }));
  kept.identity = identity;
  kept.profile.clear();
  return &kept.index.emplace(capture::Outline{unpacked<capture::Outline::Entry>(read.bytes),
                                              Json::parse(read.json).get<std::vector<std::string>>()});
}

// With `kept`, it gives the last measurement or null. Otherwise it measures.
Result<Reply> Desk::times(size_t file, Json arguments, const Listen& listen) {
  Kept& kept = kept_[file];
  if (arguments.value("kept", false)) {
    const std::scoped_lock lock(kept.mutex);
    const bool is_current = !kept.profile.empty() && kept.identity == file_identity(files_[file]);
    return Reply{is_current ? kept.profile : "null"};
  }
  arguments.erase("kept");
  const Reply measured = TRY(jobs_.run(job_for(times_job, file, arguments), listen));
  const std::scoped_lock lock(kept.mutex);
  TRY(index_of(file))->set_times(unpacked<EventTime>(measured.bytes));
  return Reply{kept.profile = measured.json};
}

Result<Reply> Desk::ask(const std::string& verb, size_t file, const Json& arguments, const Listen& listen) try {
  if (offered_operation(verb) != nullptr) return jobs_.run(job_for(verb, file, arguments), listen);
  if (verb == times_job) return times(file, arguments, listen);
  if (verb == "files") {
    Json names = Json::array();
    for (const Path& path : files_) names.push_back(path.string());
    return Reply{json_text({{"files", names}})};
  }
  const std::scoped_lock lock(kept_[file].mutex);
  EventIndex& index = *TRY(index_of(file));
  if (verb == "locate")
    return Reply{json_text(index.locate(choice_in(arguments), arguments.value("event", int64_t{-1})))};
  if (verb == "rows") {
    return Reply{json_text(index.rows(choice_in(arguments), arguments.value("offset", size_t{0}),
                                      std::min(arguments.value("limit", most_rows), most_rows)))};
  }
  return Reply{json_text(index.timeline(arguments.value("from_ms", 0.0), arguments.value("to_ms", HUGE_VAL),
                                        std::clamp<size_t>(arguments.value("slices", most_slices), 1, most_slices)))};
} catch (const Json::exception& error) {
  return fail("an argument is of the wrong type ({}); correct it", error.what());
} catch (const std::bad_alloc&) {
  return fail("there is not enough memory for the list of events; close other programs and try again");
}

}  // namespace gpuwhy::web
