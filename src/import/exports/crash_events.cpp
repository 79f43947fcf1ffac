#include "import/exports/crash_events.h"

#include "import/exports/contents.h"

namespace gpuwhy::import {
namespace {

capture::Kind event_kind_of(const crash::Node& node) {
  const auto* found = std::ranges::find(capture::kind_names, node.kind == "wait" ? "barrier" : node.kind);
  return found != capture::kind_names.end() ? static_cast<capture::Kind>(found - capture::kind_names.begin())
                                            : capture::Kind::other;
}

}  // namespace

Result<capture::ExportContents> events_of_crash(crash::Crash crash, std::string_view shown) {
  capture::ExportContents contents{.format = "crash record"};
  Names names(contents);
  const auto add = [&](capture::Kind kind, std::string_view name, int32_t parent, crash::Status status) {
    capture::ExportedEvent& event = contents.events.emplace_back();
    event.event = capture::EventId(contents.events.size());
    event.parent = parent;
    event.kind = kind;
    event.name = names.index_of(name);
    DetailsWriter(contents, std::format(R"({{"status":"{}"}})", name_of(status))).finish(event);
    return static_cast<int32_t>(contents.events.size() - 1);
  };
  for (const crash::CommandBuffer& buffer : crash.buffers) {
    const std::string name = "Command buffer " + (buffer.name.empty() ? crash::hex(buffer.id) : buffer.name);
    std::vector<int32_t> open{add(capture::Kind::submit, name, -1, buffer.status)};
    for (const crash::Node& node : buffer.nodes) {
      if (node.internal) continue;
      open.resize(std::min<size_t>(open.size(), node.depth + 1));
      open.push_back(add(event_kind_of(node), node.name, open.back(), node.status));
    }
  }
  TRY(link_events(contents, shown));
  Json& about = crash.about;
  describe(contents, {.api = about["api"],
                      .program = about["program"]["path"],
                      .device = about["gpu"]["name"],
                      .untimed = "a crash record has no times; `gpuwhy crash` gives its report",
                      .lacks = {"all but the markers and commands that were in flight"},
                      .notes = {crash.verdict}});
  return contents;
}

}  // namespace gpuwhy::import
