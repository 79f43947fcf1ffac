// Follows the memory trace, to find where each resource lay and when.

#include <ranges>
#include <unordered_map>

#include "crash/rgd/memory.h"
#include "crash/rgd/parts.h"

namespace gpuwhy::crash::rgd {
namespace {

// Each list is by number, from 0.
constexpr std::string_view resource_types =
    "image buffer gpu-event border-palette indirect-generator motion-estimator perf-experiment query-heap "
    "video-decoder video-encoder timestamp heap pipeline descriptor-heap descriptor-pool command-allocator internal "
    "work-graph";
constexpr std::string_view image_formats =
    "Undefined X1Unorm X1Uscaled X4Y4Unorm X4Y4Uscaled L4A4Unorm X4Y4Z4W4Unorm X4Y4Z4W4Uscaled X5Y6Z5Unorm "
    "X5Y6Z5Uscaled X5Y5Z5W1Unorm X5Y5Z5W1Uscaled X1Y5Z5W5Unorm X1Y5Z5W5Uscaled X8Unorm X8Snorm X8Uscaled X8Sscaled "
    "X8Uint X8Sint X8Srgb A8Unorm L8Unorm P8Unorm X8Y8Unorm X8Y8Snorm X8Y8Uscaled X8Y8Sscaled X8Y8Uint X8Y8Sint "
    "X8Y8Srgb L8A8Unorm X8Y8Z8W8Unorm X8Y8Z8W8Snorm X8Y8Z8W8Uscaled X8Y8Z8W8Sscaled X8Y8Z8W8Uint X8Y8Z8W8Sint "
    "X8Y8Z8W8Srgb U8V8SnormL8W8Unorm X10Y11Z11Float X11Y11Z10Float X10Y10Z10W2Unorm X10Y10Z10W2Snorm "
    "X10Y10Z10W2Uscaled X10Y10Z10W2Sscaled X10Y10Z10W2Uint X10Y10Z10W2Sint X10Y10Z10W2BiasUnorm "
    "U10V10W10SnormA2Unorm X16Unorm X16Snorm X16Uscaled X16Sscaled X16Uint X16Sint X16Float L16Unorm X16Y16Unorm "
    "X16Y16Snorm X16Y16Uscaled X16Y16Sscaled X16Y16Uint X16Y16Sint X16Y16Float X16Y16Z16W16Unorm X16Y16Z16W16Snorm "
    "X16Y16Z16W16Uscaled X16Y16Z16W16Sscaled X16Y16Z16W16Uint X16Y16Z16W16Sint X16Y16Z16W16Float X32Uint X32Sint "
    "X32Float X32Y32Uint X32Y32Sint X32Y32Float X32Y32Z32Uint X32Y32Z32Sint X32Y32Z32Float X32Y32Z32W32Uint "
    "X32Y32Z32W32Sint X32Y32Z32W32Float D16UnormS8Uint D32FloatS8Uint X9Y9Z9E5Float BC1Unorm BC1Srgb BC2Unorm "
    "BC2Srgb BC3Unorm BC3Srgb BC4Unorm BC4Snorm BC5Unorm BC5Snorm BC6UFloat BC6SFloat BC7Unorm BC7Srgb ";
constexpr std::string_view image_flags =
    "invariant cloneable shareable flippable stereo cubemap prt 7 8 9 10 11 12 prefer_swizzle_equations "
    "fixed_tile_swizzle";
constexpr std::string_view image_usages =
    "shader_read shader_write resolve_source resolve_destination color_target depth_stencil";
constexpr std::string_view buffer_usages =
    "transfer_source transfer_destination uniform_texel_buffer storage_texel_buffer uniform_buffer storage_buffer "
    "index_buffer vertex_buffer indirect_buffer transform_feedback transform_feedback_counter conditional_rendering "
    "ray_tracing device_address";

std::string word_at(std::string_view list, uint64_t number) {
  uint64_t at = 0;
  for (const auto word : std::views::split(list, ' ')) {
    if (at++ == number && !word.empty()) return {word.begin(), word.end()};
  }
  return std::to_string(number);
}

std::vector<std::string> words_of(std::string_view list, uint64_t mask) {
  std::vector<std::string> words;
  for (; mask != 0; mask &= mask - 1) {
    const std::string word = word_at(list, std::countr_zero(mask));
    words.push_back(std::isdigit(word[0]) != 0 ? "bit_" + word : word);
  }
  return words;
}

void describe_image(ByteView bytes, bool narrow, Resource& image) {
  const uint32_t side = narrow ? 13 : 14;
  const auto extent = [&](uint32_t axis) { return bits(bytes, 37 + axis * side, 36 + (axis + 1) * side) + 1; };
  const auto later = [&](uint32_t first, uint32_t last) {
    const uint32_t less = 3 * (14 - side);
    return bits(bytes, first - less, last - less);
  };
  std::string swizzle;
  for (uint32_t channel = 0; channel < 4; ++channel) swizzle += "01XYZW??"[later(79 + 3 * channel, 81 + 3 * channel)];
  image.flags = words_of(image_flags, bits(bytes, 0, 19));
  image.usage = words_of(image_usages, bits(bytes, 20, 34));
  image.size = later(131, 162);
  image.details.update({{"image_type", word_at("1D 2D 3D", bits(bytes, 35, 36))},
                        {"width", extent(0)},
                        {"height", extent(1)},
                        {"depth", extent(2)},
                        {"format", word_at(image_formats, later(91, 98))},
                        {"format_number", later(91, 98)},
                        {"swizzle", swizzle},
                        {"mips", later(99, 102)},
                        {"layers", later(103, 113) + 1},
                        {"samples", 1 << later(114, 116)},
                        {"fragments", 1 << later(117, 118)},
                        {"tiling", word_at("linear optimal standard_swizzle", later(119, 120))}});
}

class Follower {
 public:
  Follower(const MemoryTrace& trace, std::vector<Resource>& resources) : trace_(trace), all_(resources) {}

  void follow(const Token& token) {
    const ByteView bytes = token.bytes;
    const double ms = ms_at(token.ticks);
    switch (token.type()) {
      case Token::create: return create(token, ms);
      case Token::bind: return bind(bytes, ms);
      case Token::allocate: return allocate(bytes, ms);
      case Token::user_data: return annotate(token);
      case Token::destroy:
        if (const auto found = alive_.extract(bits(bytes, 8, 39))) end(all_[found.mapped()], "destroy", ms);
        return;
      case Token::free:
        if (const auto found = allocations_.extract(bits(bytes, 8, 55))) end(all_[found.mapped()], "free", ms);
        return;
      default:
        if (const auto found = allocations_.find(bits(bytes, 9, 56)); found != allocations_.end())
          all_[found->second].timeline.push_back({ms, bits(bytes, 8, 8) != 0 ? "evict" : "make_resident"});
    }
  }

  // A resource is gone with its memory, if that goes first.
  void finish() {
    for (Resource& resource : all_) {
      for (Range& range : resource.ranges) {
        const double freed = range.allocation != 0 ? all_[range.allocation - 1].destroyed : never;
        range.gone =
            resource.destroyed == never || (freed != never && freed < resource.destroyed) ? freed : resource.destroyed;
      }
    }
  }

 private:
  [[nodiscard]] double ms_at(uint64_t ticks) const {
    return static_cast<double>(ticks - std::min(ticks, trace_.first_ticks)) * 1000 / trace_.ticks_per_second;
  }

  static void end(Resource& resource, const char* what, double ms) {
    resource.destroyed = ms;
    resource.timeline.push_back({ms, what});
  }

  void create(const Token& token, double ms) {
    const ByteView description = token.bytes.subspan(7);
    Resource made{.id = all_.size() + 1,
                  .type = word_at(resource_types, bits(token.bytes, 48, 53)),
                  .details = {{"commit", word_at("committed placed virtual", bits(token.bytes, 46, 47))}},
                  .timeline = {{ms, "create"}}};
    if (made.type == "image") describe_image(description, token.has_narrow_images, made);
    if (made.type == "buffer") {
      made.flags = words_of("sparse_binding sparse_residency sparse_aliased protected", bits(description, 0, 7));
      made.usage = words_of(buffer_usages, bits(description, 8, 23));
      made.size = bits(description, 24, 87);
    }
    made.implicit = made.type == "heap";
    if (made.implicit) made.size = bits(description, 5, 68);
    // Ids are reused, so each create starts a new resource.
    const uint64_t id = bits(token.bytes, 8, 39);
    alive_[id] = all_.size();
    keyed_[id].emplace_back(token.ticks, all_.size());
    all_.push_back(std::move(made));
  }

  void bind(ByteView bytes, double ms) {
    const auto found = alive_.find(bits(bytes, 104, 135));
    if (found == alive_.end()) return;
    Range range{.address = bits(bytes, 8, 55), .size = bits(bytes, 56, 99), .bound = ms};
    if (const auto after = allocations_.upper_bound(range.address); after != allocations_.begin()) {
      const auto& [base, index] = *std::prev(after);
      if (range.address - base < all_[index].size) range.allocation = all_[index].id;
    }
    Resource& resource = all_[found->second];
    resource.ranges.push_back(range);
    resource.timeline.push_back({ms, "bind"});
    // An image takes more than its texels.
    if (resource.size == 0 || resource.type == "image") resource.size = range.size;
  }

  void allocate(ByteView bytes, double ms) {
    const Range range{.address = bits(bytes, 34, 81), .size = (bits(bytes, 8, 31) + 1) << 12, .bound = ms};
    allocations_[range.address] = all_.size();
    all_.push_back({.id = all_.size() + 1,
                    .type = "memory",
                    .size = range.size,
                    .implicit = true,
                    .flags = {word_at("local invisible system system", bits(bytes, 82, 83))},
                    .ranges = {range},
                    .timeline = {{ms, "allocate"}}});
  }

  // The newest that had this id or alias by then. It may be dead already, since names are written seconds late.
  Resource* keyed_at(uint32_t key, uint64_t ticks, uint64_t lateness) {
    const auto found = keyed_.find(key);
    if (found == keyed_.end()) return nullptr;
    const auto after = std::ranges::upper_bound(found->second, ticks - std::min(ticks, lateness), {},
                                                &std::pair<uint64_t, size_t>::first);
    return after != found->second.begin() ? &all_[std::prev(after)->second] : nullptr;
  }

  void annotate(const Token& token) {
    const ByteView data = token.bytes.subspan(4);
    const uint64_t subtype = bits(token.bytes, 8, 11);
    if (subtype == 0 || subtype == 6) {
      const std::string_view name = text_at(data, 0, data.size());
      const uint64_t lateness = subtype == 6 ? field<uint64_t>(data, name.size() + 5) : 0;
      if (Resource* named = keyed_at(field<uint32_t>(data, name.size() + 1), token.ticks, lateness)) named->name = name;
    } else if (const auto found = alive_.find(field<uint32_t>(data, 0)); subtype == 4 && found != alive_.end()) {
      keyed_[field<uint32_t>(data, 4)].emplace_back(token.ticks, found->second);
    } else if (subtype == 5 || (subtype == 7 && field<uint8_t>(data, 12) != 1)) {
      // With 1 it is the resource's heap that is implicit, and every heap counts as that here.
      Resource* marked = keyed_at(field<uint32_t>(data, 0), token.ticks, subtype == 7 ? field<uint64_t>(data, 4) : 0);
      if (marked != nullptr) marked->implicit = true;
    }
  }

  const MemoryTrace& trace_;
  std::vector<Resource>& all_;
  // These hold indices.
  std::unordered_map<uint64_t, size_t> alive_;
  std::map<uint64_t, size_t> allocations_;                                        // by address
  std::unordered_map<uint64_t, std::vector<std::pair<uint64_t, size_t>>> keyed_;  // each with its time
};

}  // namespace

Result<std::optional<double>> read_resources(Container& container, Crash& crash) {
  const MemoryTrace trace = TRY(MemoryTrace::read(container));
  Follower follower(trace, crash.resources);
  for (const Token& token : trace.tokens) follower.follow(token);
  follower.finish();
  if (trace.stopped_early) {
    crash.complete = false;
    crash.notes.emplace_back(
        "The memory trace stops at a token that is cut off or not known, so later resources are missing.");
  }
  if (trace.first_ticks == UINT64_MAX) return std::nullopt;
  return static_cast<double>(trace.first_ticks) / trace.ticks_per_second;
}

}  // namespace gpuwhy::crash::rgd
