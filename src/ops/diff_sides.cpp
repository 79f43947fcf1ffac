#include "ops/diff_sides.h"

#include "capture/exported.h"
#include "import/exports/cache.h"
#include "ops/device_job.h"
#include "ops/recordings/recordings.h"
#include "ops/table.h"
#include "ops/webgpu/twin.h"
#include "ops/workspace.h"
#include "timing/file.h"

namespace gpuwhy::ops {
namespace {

using capture::Capture;
using capture::EventId;
using capture::ObjectId;

class FileSide : public compare::Side {
 public:
  FileSide(Capture capture, Json shared, Front front, Path scratch)
      : capture_(std::move(capture)),
        shared_(std::move(shared)),
        front_(std::move(front)),
        scratch_(std::move(scratch)) {}

  [[nodiscard]] const Capture& capture() const override { return capture_; }

  Result<const Capture*> replayed() override {
    return TRY(capture_.meta("summary")).contains("imported_from") ? nullptr : &capture_;
  }

  Result<Json> ask(std::string_view verb, Json arguments) override {
    const Operation& operation = *find_operation(verb);
    return TRY(run(operation, with_shared(operation, std::move(arguments)), front_)).data;
  }

  Result<Json> run_job(const Json& job) override {
    Json arguments = with_shared(comparing_job(), {{"job", json_text(job)}});
    arguments["file"] = TRY(replayed())->path().string();
    return TRY(run_in_worker(comparing_job(), TRY(Args::check(comparing_job().params, arguments)), front_))
        .data["done"];
  }

  void mute() override { front_ = {}; }

  Path scratch_file(std::string_view name) override { return scratch_ / name; }

 protected:
  [[nodiscard]] Json with_shared(const Operation& operation, Json arguments) const {
    for (const Param& param : operation.params) {
      if (shared_.contains(param.name)) arguments[param.name] = shared_[param.name];
    }
    return arguments;
  }

  [[nodiscard]] const Front& front() const { return front_; }

 private:
  Capture capture_;
  Json shared_;
  Front front_;
  Path scratch_;
};

class WebSide : public FileSide {
 public:
  using FileSide::FileSide;

  Result<const Capture*> replayed() override {
    if (twin_capture_) return &*twin_capture_;
    recording_.emplace(TRY(webgpu::Recording::open(capture())));
    args_ = TRY(Args::check(comparing_job().params, with_shared(comparing_job(), Json::object())));
    question_.emplace(comparing_job(), args_, front(), *recording_, web::identity_of(capture(), args_));
    TRY(question_->accept(TRY(question_->gaps_after(recording_->last())).first()));
    twin_ = TRY(question_->twin());
    // The front hears them.
    Json caveats;
    TRY(question_->add_caveats(caveats));
    heed(caveats);
    return &twin_capture_.emplace(TRY(Capture::open(twin_->path)));
  }

  Result<Json> ask(std::string_view verb, Json arguments) override {
    Json answer = TRY(FileSide::ask(verb, std::move(arguments)));
    heed(answer);
    return answer;
  }

  [[nodiscard]] bool is_exact() const override { return is_exact_; }

  EventId own_event(EventId replayed) override { return twin_->command_of(replayed).id; }

  std::optional<EventId> replayed_event(EventId own) override {
    const capture::Event* command = recording_.value().find(own);
    if (command == nullptr || !command->batch) return std::nullopt;
    return twin_->event_for(*command).value_or(twin_->event_after(*command->batch));
  }

  std::optional<ObjectId> own_object(ObjectId replayed) override { return twin_->object_of(replayed); }

  std::optional<ObjectId> replayed_object(ObjectId own) override {
    const Result<ObjectId> found = twin_->object_for(own);
    return found ? std::optional(*found) : std::nullopt;
  }

 private:
  void heed(const Json& answer) { is_exact_ &= !answer.contains("capture_lacks") || answer["capture_lacks"].empty(); }

  bool is_exact_ = true;
  Args args_;
  std::optional<webgpu::Recording> recording_;
  std::optional<web::Question> question_;
  const web::Twin* twin_ = nullptr;
  std::optional<Capture> twin_capture_;
};

Result<Answer> run_comparing_job(const Request& request) {
  replay::Replayer& replayer = *TRY(request.workspace->replayer(request.args));
  return Answer{{{"done", TRY(compare::run_job(replayer, Json::parse(request.args.text("job").value_or(""))))}}};
}

}  // namespace

Result<std::unique_ptr<compare::Side>> open_side(const Path& file, const Args& args, const Front& front,
                                                 const Path& scratch) {
  const Path readable = TRY(readable_form_of(file, args, front));
  const std::optional<import::ExportSource> source = TRY(import::recognise_export(readable));
  Capture capture = TRY(source ? import::open_export(*source) : Capture::open(readable));
  if (TRY(timing::FileReader::is_timing(capture)))
    return fail("{} is a timing capture, which has no events to compare; run `gpuwhy profile` on each", file.string());
  // Zeros for what a file lacks are the same on both sides, and a note says so.
  Json shared{{"file", file.string()}, {"partial", true}};
  for (const Param& param : device_params()) {
    if (args.has(param.name)) shared[param.name] = args.values()[param.name];
  }
  if (TRY(webgpu::is_webgpu(capture))) return std::make_unique<WebSide>(std::move(capture), shared, front, scratch);
  return std::make_unique<FileSide>(std::move(capture), shared, front, scratch);
}

const Operation& comparing_job() {
  static const Operation job{.name = "a job of diff",
                             .needs = Needs::device,
                             .params = Params{{"file", Type::path}, {"job"}} + device_params(),
                             .handler = run_comparing_job};
  return job;
}

}  // namespace gpuwhy::ops
