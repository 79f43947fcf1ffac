#include "ops/verdict_form.h"

#include "ops/forms.h"
#include "ops/locate.h"
#include "ops/shader_forms.h"
#include "ops/workspace.h"
#include "probe/verdict.h"

namespace gpuwhy::ops {

Json json_of(const probe::Census& census) {
  return {{"total", census.total},           {"not_finite", census.not_finite}, {"behind", census.behind},
          {"outside", census.outside},       {"too_near", census.too_near},     {"too_far", census.too_far},
          {"degenerate", census.degenerate}, {"culled", census.culled},         {"kept", census.kept}};
}

Result<Json> explain_draw(const Request& request) {
  const capture::Capture& capture = request.workspace->capture();
  const capture::Event draw = TRY(find_work(capture, request.args));
  const probe::Verdict verdict = TRY(probe::draw_verdict(*TRY(request.workspace->replayer(request.args)), draw.id));
  Json answer{{"event", draw.id},   {"path", draw.path}, {"name", draw.name}, {"verdict", name_of(verdict.outcome)},
              {"why", verdict.why}, {"line", nullptr}};
  if (verdict.line) answer.update(json_of(verdict.line->place, verdict.line->text));
  answer["by"] = nullptr;
  if (verdict.by) {
    const capture::Event by = TRY(capture.event(*verdict.by));
    answer["by"] = {{"event", by.id}, {"path", by.path}, {"name", by.name}};
  }
  answer["primitives"] = verdict.primitives ? json_of(*verdict.primitives) : Json();
  answer["stages"] = Json::array();
  for (const auto& [name, samples] : verdict.stages) answer["stages"].push_back({{"name", name}, {"samples", samples}});
  answer.update(
      {{"resource", verdict.target ? TRY(reference_to(capture, analysis::stored_id(verdict.target->image))) : Json()},
       {"changed_pixels", verdict.changed_pixels},
       {"lasting_pixels", verdict.lasting_pixels},
       {"until", or_null(verdict.until)},
       {"pixel", verdict.pixel ? Json{verdict.pixel->x, verdict.pixel->y} : Json()},
       {"notes", verdict.notes}});
  return answer;
}

}  // namespace gpuwhy::ops
