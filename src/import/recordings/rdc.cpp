#include "import/recordings/rdc.h"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "base/bytes.h"
#include "base/text.h"

namespace gpuwhy::import {
namespace {

// The header has the writer's version, and ends with the length of a thumbnail. After the thumbnail come an id of the
// machine, and the API's number and name.
constexpr size_t version_place = 16;
constexpr size_t version_bytes = 16;
constexpr size_t thumbnail_length_place = 36;
constexpr size_t api_place = 8;
constexpr uint32_t vulkan_api = 8;
constexpr uint64_t most_swapchain_images = 64;

// Each element is on a line of its own, and no text in one can hold a `<`.
std::string_view name_in(std::string_view line) {
  constexpr std::string_view opening = " name=\"";
  line = line.substr(0, line.find('>'));
  const size_t start = line.find(opening);
  if (start == std::string_view::npos) return {};
  line.remove_prefix(start + opening.size());
  return line.substr(0, line.find('"'));
}

std::optional<uint64_t> number_in(std::string_view line) {
  line.remove_prefix(std::min(line.find('>'), line.size() - 1) + 1);
  return parse_number<uint64_t>(line.substr(0, line.find('<')));
}

class RdcChunks {
 public:
  static bool matters(std::string_view chunk) {
    constexpr auto names = std::to_array<std::string_view>(
        {"vkCreateImage", "vkCreateSwapchainKHR", "vkGetSwapchainImagesKHR", "Frame Metadata", "End of Capture"});
    return std::ranges::any_of(names, [&](std::string_view name) { return chunk.ends_with(name); });
  }

  void take(std::string_view chunk, std::map<std::string, uint64_t> values) {
    if (chunk == "vkCreateImage") {
      places_[values["Image"]] = images_.size();
      images_.push_back({values["format"], values["width"], values["height"]});
    } else if (chunk == "vkCreateSwapchainKHR") {
      places_[values["SwapChain"]] = images_.size();
      images_.insert(images_.end(), std::min(values["NumImages"], most_swapchain_images),
                     {values["imageFormat"], values["width"], values["height"]});
    } else if (chunk == "vkGetSwapchainImagesKHR" && places_.contains(values["Swapchain"])) {
      places_[values["SwapchainImage"]] = places_[values["Swapchain"]] + values["SwapchainImageIndex"];
    } else if (values.contains("frameNumber") && values["frameNumber"] < UINT32_MAX) {
      frame.number = values["frameNumber"];
    } else if (const auto place = places_.find(values["PresentedImage"]);
               place != places_.end() && place->second < images_.size()) {
      const auto image = images_.begin() + static_cast<ptrdiff_t>(place->second);
      frame.presented = {(*image)[0], (*image)[1], (*image)[2],
                         static_cast<uint64_t>(std::count(image + 1, images_.end(), *image))};
    }
  }

  RdcFrame frame;

 private:
  std::vector<std::array<uint64_t, 3>> images_;  // format, width and height, in the order of creation
  std::map<uint64_t, uint64_t> places_;          // in that list, by RenderDoc's id
};

}  // namespace

Result<std::string> check_rdc_header(std::istream& file, std::string_view shown) {
  std::array<char, thumbnail_length_place + 4> head{};
  std::array<char, api_place + 5> facts{};
  file.read(head.data(), head.size());
  file.seekg(load<uint32_t>(&head[thumbnail_length_place]), std::ios::cur).read(facts.data(), facts.size());
  std::string api(static_cast<uint8_t>(facts.back()), '\0');
  if (!file.read(api.data(), std::ssize(api)))
    return fail("{} is a RenderDoc capture that is damaged or cut short; copy it again from its source", shown);
  if (load<uint32_t>(&facts[api_place]) != vulkan_api) {
    return fail(
        "{} is RenderDoc's capture of {}, and only Vulkan's can be opened; {}", shown, api.substr(0, api.find('\0')),
        api.starts_with("OpenGL") ? "capture the program with `gpuwhy capture --gl`"
                                  : "capture the program's Vulkan renderer, or run it over vkd3d-proton or DXVK");
  }
  const std::string_view version(&head[version_place], version_bytes);
  return std::string(version.substr(0, version.find_first_of({" \0", 2})));
}

RdcFrame read_rdc_frame(std::istream& xml) {
  RdcChunks chunks;
  std::string chunk;  // empty in one that does not matter
  std::map<std::string, uint64_t> values;
  for (std::string whole; std::getline(xml, whole);) {
    const std::string_view line = trimmed(whole);
    if (line.starts_with("<chunk ")) {
      chunk = RdcChunks::matters(name_in(line)) ? name_in(line) : "";
      values.clear();
    } else if (chunk.empty() || !line.starts_with('<')) {
      continue;
    } else if (line == "</chunk>") {
      chunks.take(std::exchange(chunk, {}), std::exchange(values, {}));
    } else if (const std::optional<uint64_t> number = number_in(line)) {
      // A structure's chain comes before its own members.
      values[std::string(name_in(line))] = *number;
    }
  }
  return chunks.frame;
}

}  // namespace gpuwhy::import
