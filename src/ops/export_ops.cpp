// A capture as another tool's input.

#include "export/cpp_project.h"
#include "ops/forms.h"
#include "ops/locate.h"
#include "ops/table.h"
#include "ops/workspace.h"

namespace gpuwhy::ops {
namespace {

Result<Answer> export_cpp(const Request& request) {
  const Args& args = request.args;
  const capture::Capture& capture = request.workspace->capture();
  repro::ProjectRequest wanted{
      .folder = args.text("output").value_or(""), .force = args.has("force"), .progress = request.front.progress};
  Json notes = Json::array();
  const Result<ImagePart> part = find_image_part(capture, args);
  if (part) {
    wanted.picture = {part->event.id, replay::vulkan_id(part->image.id),    part->mip,
                      part->layer,    static_cast<VkFormat>(part->seen_as), args.has("opaque")};
  } else if (args.has("resource") || args.has("mip") || args.has("layer")) {
    return std::unexpected(part.error());
  } else {
    notes.push_back("it writes no picture, as " + part.error().message);
  }
  const repro::ProjectSummary summary = TRY(repro::write_cpp_project(capture, wanted));
  if (summary.has_structures) {
    notes.push_back("it holds acceleration structures, so it runs only on the driver that made the capture");
  } else if (summary.keeps_addresses) {
    notes.push_back(
        "its shaders follow device addresses, so it runs only on lavapipe, or on the captured model of GPU if that "
        "has bufferDeviceAddressCaptureReplay");
  }
  if (const Json about = TRY(capture.meta("summary")); about.contains("lacks"))
    std::ranges::copy(about["lacks"], std::back_inserter(notes));
  return Answer{{{"folder", wanted.folder.string()},
                 {"format", "cpp"},
                 {"sources", summary.sources},
                 {"objects", summary.objects},
                 {"calls", summary.calls},
                 {"data_bytes", summary.data_bytes},
                 {"resource", part ? reference_to(part->image) : Json()},
                 {"notes", std::move(notes)}}};
}

}  // namespace

Operations export_operations() {
  Params picture = what_params();
  std::erase_if(picture,
                [](const Param& one) { return one.name != "resource" && one.name != "mip" && one.name != "layer"; });
  picture[0].help = "the image that the project writes (default: the last frame's final image)";
  return {
      {.name = "export",
       .summary = "Write a capture as a standalone C++ project, or as a timeline for Perfetto",
       .details =
           "The project is plain Vulkan calls with the program's names. It builds with CMake, runs with no window "
           "and writes the picture that `image` writes. Exporting runs nothing, so it needs no "
           "device. A frame that uses device addresses or ray tracing is tied to some devices, as a note says.",
       .returns =
           "`folder`, `format`, `sources[]`, `objects`, `calls`, `data_bytes`, `resource` (the picture's image, or "
           "null), `notes[]`; for a timeline, `file` and `slices`",
       .needs = Needs::capture,
       .params =
           Params{
               {.name = "output",
                .type = Type::path,
                .value = "PATH",
                .help = "the folder to write, or the timeline's file",
                .required = true,
                .letter = 'o'},
               {.name = "format",
                .value = "FORMAT",
                .help = "what to write (default: cpp)",
                .choices = {"cpp", "perfetto"}},
               {"force", Type::flag, "", "write into a folder that is not empty, replacing files of the same names"}} +
           picture +
           Params{
               {"opaque", Type::flag, "", "leave alpha out of the picture, as is always done for a swapchain's image"},
               {"partial", Type::flag, "", "export a WebGPU capture that lacks some data, with zeros in its place"}},
       .handler = export_cpp},
  };
}

}  // namespace gpuwhy::ops
