// What the validation layer says of a capture.

#include <ranges>

#include "base/text.h"
#include "ops/device_job.h"
#include "ops/forms.h"
#include "ops/locate.h"
#include "ops/table.h"
#include "ops/workspace.h"
#include "validate/wording.h"

namespace gpuwhy::ops {
namespace {

using validate::Checks;

struct CheckName {
  std::string_view name;
  bool Checks::* member;
};

constexpr auto check_names = std::to_array<CheckName>({{"core", &Checks::core},
                                                       {"sync", &Checks::sync},
                                                       {"gpu", &Checks::gpu},
                                                       {"best-practices", &Checks::best_practices}});

Result<Checks> checks_in(const Args& args) {
  const std::string text = args.text("checks").value_or("core,sync,gpu");
  if (text == "none") return Checks{};
  Checks checks;
  bool known = !text.empty();
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view name = trimmed(std::string_view(part));
    known = known && (name == "all" || std::ranges::contains(check_names, name, &CheckName::name));
    for (const CheckName& one : check_names) checks.*one.member |= name == one.name || name == "all";
  }
  if (known) return checks;
  return fail("--checks cannot be `{}`; give some of core,sync,gpu,best-practices, or all, or none", text);
}

Result<Json> place_of(const capture::Capture& capture, std::optional<capture::EventId> id) {
  if (!id) return Json{{"event", nullptr}, {"name", nullptr}, {"path", ""}};
  const capture::Event event = TRY(capture.event(*id));
  return Json{{"event", event.id}, {"name", event.name}, {"path", event.path}};
}

Result<Json> as_json(const capture::Capture& capture, const validate::Message& message) {
  const validate::Wording wording = TRY(validate::wording_of(capture, message));
  Json objects = Json::array();
  for (const capture::ObjectId id : message.objects) {
    const std::optional<capture::Object> object = TRY(capture.object(id));
    if (object && !std::ranges::contains(objects, reference_to(*object))) objects.push_back(reference_to(*object));
  }
  Json raised = Json::array();
  if (message.replayed) raised.push_back("replay");
  if (message.captured) raised.push_back("capture");
  Json finding{{"rule", message.rule},
               {"severity", message.is_error ? "error" : "warning"},
               {"certainty", wording.is_certain ? "certain" : "possible"}};
  finding.update(TRY(place_of(capture, message.event)));
  finding.update({{"why", wording.why},
                  {"fix", wording.fix},
                  {"objects", std::move(objects)},
                  {"earlier", wording.earlier_event ? TRY(place_of(capture, wording.earlier_event)) : Json()},
                  {"line", or_null(wording.line)},
                  {"count", message.count},
                  {"raised", std::move(raised)},
                  {"url", wording.url.empty() ? Json() : Json(wording.url)}});
  return finding;
}

Result<Answer> validate_capture(const Request& request) {
  const Args& args = request.args;
  const capture::Capture& capture = request.workspace->capture();
  const Checks checks = TRY(checks_in(args));
  const validate::Report report =
      TRY(validate::run({capture, checks, args.text("gpu"), hang_seconds_in(args), request.front.progress}));

  const capture::Page page = page_in(args);
  Json findings = Json::array();
  for (const validate::Message& message :
       report.messages | std::views::drop(page.offset) | std::views::take(page.limit.value_or(INT64_MAX))) {
    findings.push_back(TRY(as_json(capture, message)));
  }
  Json ran = Json::array();
  for (const CheckName& one : check_names) {
    if (checks.*one.member) ran.push_back(one.name);
  }
  const auto errors = std::ranges::count(report.messages, true, &validate::Message::is_error);
  return Answer{{{"findings", std::move(findings)},
                 {"total", report.messages.size()},
                 {"errors", errors},
                 {"warnings", std::ssize(report.messages) - errors},
                 {"checks", std::move(ran)},
                 {"complete", report.complete},
                 {"missing", report.missing},
                 {"capped_rules", report.capped}},
                errors > 0 || !report.replays};
}

}  // namespace

Operations validate_operations() {
  return {
      {.name = "validate",
       .summary = "Check a capture with the Khronos validation layer, and tie each message to its event",
       .details =
           "Messages that the program raised while it was captured are listed too. The exit status is 1 if there "
           "is an error, or if the frame cannot be replayed. At most 1,000 messages of each rule are kept.",
       .returns =
           "`findings[]` (`rule`, `severity`, `certainty` of `certain` or `possible`, `event`, `name`, `path`, "
           "`why`, `fix`, `objects[]`, `earlier` (the other event of a race), `line` (in the shader), `count`, "
           "`raised[]` of `replay` and `capture`, `url`), `total`, `errors`, `warnings`, `checks[]`, `complete`, "
           "`missing[]` (what was not checked), `capped_rules[]` (those with more messages than are kept)",
       .needs = Needs::device,
       .params = Params{{"checks", Type::text, "LIST",
                         "some of core,sync,gpu,best-practices, or all, or none (default: core,sync,gpu)"}} +
                 page_params(),
       .handler = validate_capture},
  };
}

}  // namespace gpuwhy::ops
