// Checking the set-up.

#include "launch/diagnose.h"
#include "ops/table.h"

namespace gpuwhy::ops {
namespace {

using namespace launch;

Json as_json(const std::optional<Loader>& loader) {
  return loader ? Json{{"path", loader->path.string()}, {"version", loader->version}} : Json();
}

Json as_json(const std::vector<Device>& devices) {
  Json list = Json::array();
  for (const Device& one : devices) {
    list.push_back({{"name", one.name},
                    {"type", one.type},
                    {"api_version", one.api_version},
                    {"driver", one.driver_name},
                    {"driver_version", one.driver_version}});
  }
  return list;
}

Json as_json(const Layer& layer) {
  return {{"name", layer.name},
          {"manifest", layer.manifest.string()},
          {"library", layer.library.string()},
          {"works", layer.loads && layer.listed}};
}

Result<Answer> doctor(const Request& /*request*/) {
  constexpr auto sources = std::to_array<std::string_view>({"machine", "variable", "bundle", "none"});
  const Diagnosis found = diagnose();
  Json drivers = Json::array();
  for (const Driver& one : found.drivers) {
    drivers.push_back({{"manifest", one.manifest.string()},
                       {"library", one.library},
                       {"bundled", one.bundled},
                       {"used", one.used},
                       {"devices", as_json(one.devices)},
                       {"failure", one.failure}});
  }
  Json problems = Json::array();
  for (const Problem& one : found.problems)
    problems.push_back({{"blocking", one.blocking}, {"cause", one.cause}, {"fix", one.fix}});
  const bool ready = std::ranges::none_of(found.problems, &Problem::blocking);
  return Answer{{{"ready", ready},
                 {"loader", as_json(found.loader)},
                 {"program_loader", as_json(found.program_loader)},
                 {"driver_source", sources[static_cast<size_t>(found.source)]},
                 {"drivers", drivers},
                 {"devices", as_json(found.devices)},
                 {"layer", as_json(found.layer)},
                 {"validation", as_json(found.validation)},
                 {"displays", {{"x11", found.x11_display}, {"wayland", found.wayland_display}}},
                 {"problems", problems}},
                !ready};
}

}  // namespace

Operations doctor_operations() {
  return {
      {.name = "doctor",
       .summary = "Say which loader, drivers and layers were found, and what to do about what is missing",
       .details = "The exit status is 1 if capturing or replaying cannot work.",
       .returns = "`ready`, `loader`, `program_loader`, `driver_source`, `drivers[]`, `devices[]`, `layer`, "
                  "`validation`, `displays`, `problems[]` (`blocking`, `cause`, `fix`)",
       .handler = doctor},
  };
}

}  // namespace gpuwhy::ops
