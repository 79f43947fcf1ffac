// RenderDoc plays a frame once as it loads a capture, before it needs a window. That run is the one to take: later ones
// record the commands anew, and fill discarded contents with patterns. It lies between two labels on RenderDoc's queue.

#include <fstream>

#include "base/tool.h"
#include "ops/recordings/tool_replay.h"

namespace gpuwhy::ops {

Result<void> import_rdc(const ToolReplay& replay) {
  const std::string shown = replay.recording.path.string();
  std::ifstream file(replay.recording.path, std::ios::binary);
  const std::string version = TRY(import::check_rdc_header(file, shown));
  replay.front.progress(std::format("replaying {} through RenderDoc, which only the first command does", shown));
  const Path journal = TRY(replay.capture({.command = {"renderdoccmd", "replay", "--loops", "1", replay.file()},
                                           .environment = {"DISPLAY=", "GPUWHY_SHOW_SPARSE=1"},
                                           .trigger = {.unit = journal::Unit::submit, .cue = journal::Cue::between},
                                           .label = "ApplyInitialContents",
                                           .end_label = "FetchShaderFeedback for *"},
                                          "replay"));

  const Path folder = replay.draft.parent_path();
  const Path chunks = folder / "chunks.xml";
  const ToolRun converted =
      TRY(run_tool({"renderdoccmd", "convert", "-f", replay.file(), "-i", "rdc", "-o", chunks, "-c", "xml"}, folder));
  if (!converted.ending.clean())
    return replay.refusal(converted.output, {"`renderdoccmd convert` " + converted.ending.describe()});
  std::ifstream xml(chunks);
  const import::RdcFrame frame = import::read_rdc_frame(xml);
  return replay.finish(
      journal, TRY(import::without_renderdoc(journal, frame)), {{"tool", "RenderDoc"}, {"version", version}},
      {"this is RenderDoc's replay of the frame, on the device named here, so it has no present, and event ids are "
       "not RenderDoc's",
       "RenderDoc makes passes load and store what they would discard, changes layouts and usages, and copies "
       "indirect arguments",
       "objects and memory include RenderDoc's own, and its copies of the starting state"});
}

}  // namespace gpuwhy::ops
