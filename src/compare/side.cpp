#include "compare/side.h"

#include <sys/wait.h>
#include <unistd.h>

namespace gpuwhy::compare {

Result<std::vector<Outputs>> Side::outputs_of(std::span<const Unit> units) {
  Json list = Json::array();
  for (const Unit& unit : units) list.push_back({unit.first, unit.last, unit.is_render_pass()});
  return TRY(run_job({{"job", "outputs"}, {"units", std::move(list)}})).get<std::vector<Outputs>>();
}

// A process and not a thread, since asking may fork a worker.
Result<Both<std::vector<Outputs>>> outputs_of_both(Sides sides, Both<std::span<const Unit>> units) {
  const Path path = sides[1]->scratch_file("outputs");
  const pid_t child = ::fork();
  if (child == 0) {
    const auto answer = [&]() noexcept {  // NOLINT(bugprone-exception-escape): it must not return to the caller's code
      sides[1]->mute();
      const Result<std::vector<Outputs>> outputs = sides[1]->outputs_of(units[1]);
      return outputs && write_file(path, text_bytes(json_text(*outputs)));
    };
    ::_exit(answer() ? 0 : 1);
  }
  Result<std::vector<Outputs>> first = sides[0]->outputs_of(units[0]);
  int status = 1;
  while (child > 0 && ::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  Both<std::vector<Outputs>> both{TRY(std::move(first)), {}};
  if (status == 0) both[1] = Json::parse(TRY(read_file(path))).get<std::vector<Outputs>>();
  return both;
}

Result<Snapshot> Side::read(EventId at, std::span<const Region> regions, const Rerun* rerun) {
  const Path path = scratch_file("read");
  Json job{{"job", "read"}, {"at", at}, {"regions", regions}, {"file", path.string()}};
  if (rerun != nullptr) {
    const Path given = scratch_file("given");
    File file = TRY(File::create(given));
    for (const Bytes& bytes : rerun->contents) TRY(file.append(bytes));
    job.update({{"again", {rerun->unit.start(), rerun->unit.last}},
                {"given", rerun->regions},
                {"given_file", given.string()}});
  }
  TRY(run_job(job));
  const File file = TRY(File::open(path));
  Snapshot snapshot;
  for (uint64_t offset = 0; const Region& region : regions)
    offset += TRY(file.read_at(offset, snapshot.emplace_back(region.size)));
  return snapshot;
}

Result<Json> Side::reference_to(int64_t replayed) {
  const std::optional<ObjectId> own = own_object(ObjectId{replayed});
  const std::optional<capture::Object> object = own ? TRY(capture().object(*own)) : std::nullopt;
  if (!object) return Json();
  return Json{{"id", object->id}, {"type", object->type}, {"name", object->name}};
}

Result<Json> brief_event(const capture::Capture& capture, EventId event) {
  const capture::Event found = TRY(capture.event(event));
  return Json{{"event", event}, {"name", found.name}, {"path", found.path}};
}

}  // namespace gpuwhy::compare
