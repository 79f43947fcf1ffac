#include "cli/render.h"

#include "cli/top/top.h"

namespace gpuwhy::cli {

// Each render_*.cpp has one of these.
Renderers analysis_renderers();
Renderers capture_renderers();
Renderers check_renderers();
Renderers crash_renderers();
Renderers debug_renderers();
Renderers diff_renderers();
Renderers explain_renderers();
Renderers export_renderers();
Renderers history_renderers();
Renderers judge_renderers();
Renderers measure_renderers();
Renderers page_renderers();
Renderers profile_renderers();
Renderers replay_renderers();
Renderers shader_renderers();
Renderers trim_renderers();

// NOLINTNEXTLINE(performance-unnecessary-value-param): renderers change it
void render(std::string_view verb, Json answer, Text& out) {
  if (render_live(verb, answer, out)) return;
  if (answer.contains("imported_from") && verb != "crash" && !is_webgpu(answer))
    return export_renderers().at(verb)(answer, out);
  for (const auto group : {analysis_renderers, capture_renderers, crash_renderers, debug_renderers, diff_renderers,
                           explain_renderers, history_renderers, judge_renderers, measure_renderers, page_renderers,
                           profile_renderers, replay_renderers, shader_renderers, trim_renderers, check_renderers}) {
    if (const Renderers renderers = group(); renderers.contains(verb)) return renderers.at(verb)(answer, out);
  }
  out.outline(answer);
}

}  // namespace gpuwhy::cli
