#include "crash/rgd/dump.h"

#include "base/text.h"
#include "crash/blame.h"
#include "crash/rgd/parts.h"

namespace gpuwhy::crash::rgd {
namespace {

constexpr uint32_t user_mode_provider = 0x50434145;
constexpr uint32_t kernel_provider = 0xe43c9c8e;
constexpr size_t events_start = 36;
constexpr uint8_t page_fault_event = 16;
// The kernel's clock is taken to be the memory trace's. Where that puts the fault further than this from the trace's
// last event, it is not.
constexpr double most_skew_ms = 600'000;

Result<std::optional<EventStream>> events_of(Container& container, uint32_t provider, std::string_view shown) {
  for (const Chunk* chunk : container.named("DDEvent")) {
    const Bytes head = TRY(container.header(*chunk));
    if (head.size() < 32) return container.damaged("the header of its events has a false length");
    if (field<uint32_t>(head, 8) != provider) continue;
    if (field<uint16_t>(head, 0) != 0) {
      return fail("{} has events of version {}.{}, and only 0.x is known; please report this", shown,
                  field<uint16_t>(head, 0), field<uint16_t>(head, 2));
    }
    const auto rate = static_cast<double>(field<uint64_t>(head, 24));
    const double ticks = static_cast<double>(field<uint64_t>(head, 16)) * field<uint32_t>(head, 12);
    return EventStream{TRY(container.data(*chunk)), rate > 0 ? ticks / rate : 0};
  }
  return std::nullopt;
}

Json at_path(const Json& json, const char* path) {
  const Json::json_pointer pointer(path);
  if (!json.contains(pointer)) return {};
  const Json& found = json[pointer];
  return found.is_string() ? Json(trimmed(found.get_ref<const std::string&>())) : found;
}

// Of a machine with several GPUs, the one that AdapterInfo names.
Json gpu_in(const Json& system, std::string_view adapter) {
  const Json gpus = at_path(system, "/gpus");
  if (!gpus.is_array() || gpus.empty()) return {};
  const auto found = std::ranges::find_if(gpus, [&](const Json& gpu) { return at_path(gpu, "/name") == adapter; });
  return found != gpus.end() ? *found : gpus.front();
}

Result<void> describe_machine(Container& container, Crash& crash) {
  const Bytes text = TRY(container.data("SystemInfo"));
  Json system = parse_shallow(text_at(text, 0, text.size())).value_or(Json());
  if (!text.empty() && !system.is_object()) return container.damaged("its system information is not JSON");
  if (system.contains("system")) system = Json(system["system"]);
  const Bytes adapter = TRY(container.data("AdapterInfo"));
  const std::string_view adapter_name = trimmed(text_at(adapter, 0, 128));
  const Json gpu = gpu_in(system, adapter_name);
  const Bytes process = TRY(container.data("TraceProcessInfo"));
  const Bytes api = TRY(container.data("ApiInfo"));
  constexpr auto apis = std::to_array(
      {"generic", "DirectX 9", "DirectX 11", "DirectX 12", "Vulkan", "OpenGL", "OpenCL", "Mantle", "HIP", "Metal"});
  const auto api_number = field<uint32_t>(api, 0);

  crash.about = {{"source", "Radeon GPU Detective"},
                 {"program",
                  {{"path", process.empty() ? Json() : Json(text_at(process, 8, field<uint32_t>(process, 4)))},
                   {"pid", process.empty() ? Json() : Json(field<uint32_t>(process, 0))}}},
                 {"api", api.empty() || api_number >= apis.size() ? Json() : Json(apis[api_number])},
                 {"system",
                  {{"os", at_path(system, "/os/name")},
                   {"os_version", at_path(system, "/os/description")},
                   {"cpu", at_path(system, "/cpus/0/name")},
                   {"cores", at_path(system, "/cpus/0/numLogicalCores")},
                   {"memory_bytes", at_path(system, "/os/memory/physical")}}},
                 {"driver",
                  {{"name", at_path(system, "/driver/name")},
                   {"version", at_path(system, "/driver/softwareVersion")},
                   {"packaging_version", at_path(system, "/driver/packagingVersion")},
                   {"dev_driver_version", at_path(system, "/devdriver/tag")}}},
                 {"gpu",
                  {{"name", adapter_name.empty() ? at_path(gpu, "/name") : Json(adapter_name)},
                   {"vendor_id", at_path(gpu, "/asic/ids/vendor")},
                   {"device_id", at_path(gpu, "/asic/ids/device")},
                   {"revision", at_path(gpu, "/asic/ids/revision")},
                   {"family", at_path(gpu, "/asic/ids/family")},
                   {"memory_type", at_path(gpu, "/memory/type")},
                   {"memory_bytes", at_path(gpu, "/memory/heaps/local/size")},
                   {"invisible_memory_bytes", at_path(gpu, "/memory/heaps/invisible/size")}}},
                 {"breadcrumbs", "driver-markers"}};
  crash.host = {{"name", at_path(system, "/os/hostname")}, {"processes", at_path(system, "/processes")}};
  return {};
}

double last_moment(const Crash& crash) {
  double last = 0;
  for (const Resource& resource : crash.resources) last = std::max(last, resource.timeline.back().ms);
  return last;
}

}  // namespace

bool EventStream::each(const std::function<void(uint8_t, ByteView)>& visit) const {
  size_t at = events_start;
  while (at + 4 <= data.size()) {
    const size_t size = field<uint16_t>(data, at + 2);
    if (size > data.size() - at - 4) return false;
    visit(data[at], ByteView(data).subspan(at + 4, size));
    at += 4 + size;
  }
  return at == data.size() || data.empty();
}

bool is_dump(std::string_view head) {
  const auto starts_as = [&](std::string_view magic) { return !head.empty() && magic.starts_with(head.substr(0, 8)); };
  return starts_as("AMD_RDF ") || starts_as("RTA_DATA");
}

Result<Crash> read_dump(const File& file, std::string_view shown) {
  Container container = TRY(Container::open(file, shown));
  const std::optional<EventStream> markers = TRY(events_of(container, user_mode_provider, shown));
  const std::optional<EventStream> kernel = TRY(events_of(container, kernel_provider, shown));
  if (!markers && !kernel) {
    return fail("{} is an AMD trace with no crash events, such as a memory or a profiler trace; give a .rgd dump",
                shown);
  }
  Crash crash;
  TRY(describe_machine(container, crash));
  if (markers) TRY(read_markers(container, *markers, crash));
  if (!markers) crash.notes.emplace_back("The dump has no execution markers.");
  find_suspects(crash, Paths::all);
  TRY(describe_pipelines(container, crash));
  const std::optional<double> start_seconds = TRY(read_resources(container, crash));
  std::optional<PageFault> fault;
  const auto take_fault = [&](uint8_t id, ByteView body) {
    if (id == page_fault_event && body.size() >= 16 && !fault) fault = {.address = field<uint64_t>(body, 8)};
  };
  if (kernel && !kernel->each(take_fault))
    return container.damaged("its last kernel event runs past the end of its chunk");

  if (!fault || !kernel) {
    crash.cause = "hang";
    crash.verdict =
        std::format("The GPU stopped{}. The dump has no page fault, so it probably hung.", where_in_progress(crash));
  } else {
    const double ms = start_seconds ? (kernel->base_seconds - *start_seconds) * 1000 : never;
    const bool is_timed = ms >= 0 && std::fabs(ms - last_moment(crash)) < most_skew_ms;
    fault->ms = is_timed ? ms : never;
    blame_fault(crash, *fault);
    if (is_timed) crash.notes.emplace_back("The time of the fault is inferred from the clock of the kernel's events.");
  }
  if (crash.suspect_count > 1) {
    crash.notes.emplace_back(
        "Markers follow the fetching of commands, so work behind a barrier can show as in progress. Suspect the "
        "first.");
  }
  if (!crash.complete) doubt(crash);
  return crash;
}

}  // namespace gpuwhy::crash::rgd
