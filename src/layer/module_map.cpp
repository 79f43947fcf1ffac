#include "layer/module_map.h"

#include <link.h>

#include <map>
#include <ranges>

#include "base/file.h"

namespace gpuwhy::layer {
namespace {

using vulkan::record::Modules;
using vulkan::record::StackFrame;

// How often a library has been loaded or unloaded.
uint64_t count_changes() {
  uint64_t changes = 0;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* into) {
        *static_cast<uint64_t*>(into) = info->dlpi_adds + info->dlpi_subs;
        return 1;
      },
      &changes);
  return changes;
}

// By the address at which each mapping ends. The kernel's paths are absolute, unlike the dynamic linker's, and get a
// suffix once the file is deleted or replaced.
std::map<uint64_t, std::string> mapped_files() {
  std::string text;
  const Result<File> maps = File::open("/proc/self/maps");
  Bytes chunk(64 << 10);
  while (maps) {
    const size_t size = maps->read_at(text.size(), chunk).value_or(0);
    if (size == 0) {
      break;
    }
    text += as_text(ByteView(chunk).first(size));
  }
  std::map<uint64_t, std::string> files;
  for (const auto part : std::views::split(text, '\n')) {
    // "BEGIN-END PERMISSIONS OFFSET DEVICE INODE PATH"
    const std::string line(part.begin(), part.end());
    const uint64_t end = std::strtoull(line.c_str() + (line.find('-') + 1), nullptr, 16);
    files[end] = line.substr(std::min(line.find('/'), line.size()));
  }
  return files;
}

Modules::Module module_for(const std::string& path) {
  std::error_code error;
  const auto modified = std::filesystem::last_write_time(path, error).time_since_epoch().count();
  return {path, error ? 0 : static_cast<uint64_t>(modified)};
}

}  // namespace

ModuleMap& ModuleMap::get() {
  // Never destroyed: programs call Vulkan from their own static destructors.
  static auto* const map = new ModuleMap;
  return *map;
}

std::vector<ModuleMap::Segment> ModuleMap::loaded_segments() {
  std::vector<Segment> segments;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* into) {
        for (const auto& header : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (header.p_type != PT_LOAD || (header.p_flags & PF_X) == 0) continue;
          const uint64_t begin = info->dlpi_addr + header.p_vaddr;
          static_cast<std::vector<Segment>*>(into)->push_back({{begin, begin + header.p_memsz}, info->dlpi_addr});
        }
        return 0;
      },
      &segments);
  std::ranges::sort(segments, {}, [](const Segment& one) { return one.range.begin; });
  return segments;
}

void ModuleMap::refresh(std::vector<Segment> segments) {
  const std::map<uint64_t, std::string> files = mapped_files();
  std::vector<Modules::Module>& known = modules_.modules;
  for (Segment& segment : segments) {
    const auto file = files.upper_bound(segment.range.begin);
    if (file == files.end() || file->second.empty()) continue;
    const Modules::Module module = module_for(file->second);
    const auto found = std::ranges::find_if(known, [&](const auto& one) { return one.fields() == module.fields(); });
    segment.module = found - known.begin() + 1;
    if (found == known.end()) known.push_back(module);
  }
  segments_ = std::move(segments);
}

StackFrame ModuleMap::frame_at(uintptr_t address) const {
  const auto found = std::ranges::upper_bound(segments_, address, {}, [](const Segment& one) { return one.range.end; });
  if (found == segments_.end() || address < found->range.begin || found->module == 0) return {0, address};
  return {found->module, address - found->bias};
}

void ModuleMap::write_frames(std::span<const uintptr_t> addresses, WireWriter& out) {
  const uint64_t changes = count_changes();
  const std::scoped_lock lock(mutex_);
  if (changes > changes_seen_) refresh(loaded_segments());
  changes_seen_ = std::max(changes, changes_seen_);

  const uint64_t own = frame_at(reinterpret_cast<uintptr_t>(&count_changes)).module;
  bool in_layer = true;
  for (const uintptr_t address : addresses) {
    const StackFrame frame = frame_at(address);
    in_layer = in_layer && own != 0 && frame.module == own;
    if (!in_layer) vulkan::record::put(out, frame);
  }
}

Modules ModuleMap::modules() {
  const std::scoped_lock lock(mutex_);
  return modules_;
}

}  // namespace gpuwhy::layer
