#include "export/device_source.h"

#include "export/source_text.h"
#include "replay/features.h"

namespace gpuwhy::repro {
namespace {

using namespace vulkan;

void list_enabled(const schema::Structure& type, const uint8_t* at, const std::string& prefix,
                  std::vector<std::string>& enabled) {
  for (const schema::Member& member : type.members) {
    if (member.kind == schema::Kind::structure && !member.pointer)
      list_enabled(schema::structures[member.detail], at + member.offset, prefix + member.name + ".", enabled);
    if (member.kind == schema::Kind::boolean && load<VkBool32>(at + member.offset) != VK_FALSE)
      enabled.push_back(prefix + member.name);
  }
}

void write_features(const void* structure, Sources& sources) {
  const schema::Structure& type = schema::structures[schema::find_tag(load<VkStructureType>(structure))->structure];
  std::vector<std::string> enabled;
  list_enabled(type, static_cast<const uint8_t*>(structure), "", enabled);
  if (enabled.empty() || !std::string_view(type.name).contains("Features")) return;
  sources.leave_line();
  sources.add(
      std::format("begin_features({}, sizeof({}));", schema::enumerator_name("VkStructureType", type.tag), type.name));
  for (const std::string& feature : enabled) sources.add(std::format("WANT({}, {});", type.name, feature));
}

}  // namespace

Result<void> write_device(const replay::Setup& setup, const Addresses& addresses, Sources& sources) {
  Arena arena;
  const auto* creation = TRY(decode(setup.device_creation, arena)).as<args::vkCreateDevice>();
  if (creation == nullptr) return record::damaged(record::Type::call);
  VkDeviceCreateInfo info = *creation->pCreateInfo;
  replay::keep_what_replay_needs(info, arena);

  addresses.write_reservations(sources);
  // 1.1 brings the instance extensions on which the program's device extensions may depend.
  sources.add(std::format("choose_device(VK_MAKE_API_VERSION(0, 1, {}, 0), {});",
                          std::max(VK_API_VERSION_MINOR(setup.header.api_version), 1U),
                          string_literal(setup.header.device)));
  addresses.write_route(sources);
  for (const char* name : items(info.ppEnabledExtensionNames, info.enabledExtensionCount))
    sources.add(std::format("want_extension({});", string_literal(name)));
  if (info.pEnabledFeatures != nullptr) {
    const VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, nullptr, *info.pEnabledFeatures};
    write_features(&core, sources);
  }
  for (auto* link = static_cast<const VkBaseInStructure*>(info.pNext); link != nullptr; link = link->pNext)
    write_features(link, sources);
  sources.leave_line();
  sources.add("open_device();");
  sources.add("load_functions();");
  return {};
}

}  // namespace gpuwhy::repro
