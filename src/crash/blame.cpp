#include "crash/blame.h"

#include <format>

namespace gpuwhy::crash {
namespace {

constexpr uint64_t null_bytes = 64 << 10;
// How far past its end, or before its start, an address is put down to a resource with no other evidence.
constexpr uint64_t near_bytes = 64 << 10;
constexpr uint64_t far_bytes = 64 << 20;
// An index of 32 bits, into elements of up to 16 bytes.
constexpr uint64_t reach_of_pointer = uint64_t{16} << 32;
// What AMD's drivers put in descriptors that are not meant to be read.
constexpr uint64_t poison_descriptor = 0xbeefde000000;

struct Candidate {
  Resource* resource = nullptr;
  const Range* range = nullptr;
  uint64_t distance = 0;
  bool given = false;

  explicit operator bool() const { return resource != nullptr; }
  void relate(const char* relation) const {
    resource->relation = relation;
    resource->range = range - resource->ranges.data();
  }
};

std::string duration(double ms) {
  if (ms >= 10'000) return std::format("{:.0f} s", ms / 1000);
  return ms >= 1 ? std::format("{:.0f} ms", ms) : std::format("{:.2f} ms", ms);
}

class Judge {
 public:
  Judge(PageFault& fault, std::span<const uint64_t> given)
      : fault_(fault), given_(given), stale_(given.begin(), given.end()) {}

  // For every range, before any is considered.
  void notice(const Range& range) {
    if (!is_later(range) && !is_gone(range))
      std::erase_if(stale_, [&](uint64_t address) { return address - range.address < range.size; });
  }

  void consider(Resource& resource, const Range& range) {
    const bool later = is_later(range);
    const bool gone = is_gone(range);
    const auto inside = [&](uint64_t address) { return address - range.address < range.size; };
    Candidate one{&resource, &range, 0,
                  gone ? std::ranges::any_of(stale_, inside) : std::ranges::any_of(given_, inside)};
    const bool overlaps = inside(fault_.address) || range.address - fault_.address < fault_.precision;
    if (overlaps) {
      one.relate(later ? "covered-later" : gone ? "covered" : "covers");
      if (later) return;
      // The newest is the likeliest to have a pointer left to it.
      prefer(gone ? dead_ : alive_, one, [](const Candidate& each) { return each.range->bound; });
    } else if (!later && !gone) {
      const bool before = range.address < fault_.address;
      one.distance = before ? fault_.address - range.address - range.size : range.address - fault_.address;
      one.given = one.given && one.distance <= reach_of_pointer;
      prefer(before ? below_ : above_, one, [](const Candidate& each) { return ~each.distance; });
    }
  }

  // Gives the resource that is blamed, if any.
  const Resource* decide() {
    if (fault_.address < null_bytes)
      return say({}, false,
                 "the address is at or near 0: a null pointer, a null descriptor, or one that is no address");
    if (dead_ && dead_.given && !alive_) return after_free(true);
    if (alive_) return within();
    if (below_ && below_.given) return past_end();
    if (above_ && above_.given && !dead_) return before_start();
    if (dead_) return after_free(!below_ || below_.distance > near_bytes);
    if (above_ && above_.distance <= near_bytes && (!below_ || above_.distance < below_.distance))
      return before_start();
    if (below_ && below_.distance <= far_bytes) return past_end();
    if ((fault_.address & poison_descriptor) == poison_descriptor)
      return say({}, false, "the address is that of an unwritten descriptor, so a descriptor index is probably wrong");
    return say({}, false,
               "no resource that is known ever covered the address, nor lies near it: a wild pointer or index");
  }

 private:
  [[nodiscard]] bool is_later(const Range& range) const { return fault_.ms != never && range.bound > fault_.ms; }
  [[nodiscard]] bool is_gone(const Range& range) const {
    return range.gone != never && (fault_.ms == never || range.gone <= fault_.ms);
  }

  // A resource itself comes before the memory that holds it, and one that a command was given before both.
  template <class Merit>
  static void prefer(Candidate& best, const Candidate& other, Merit merit) {
    const auto rank = [&](const Candidate& one) { return std::tuple(one.given, !one.resource->implicit, merit(one)); };
    if (!best || rank(other) > rank(best)) best = other;
  }

  const Resource* say(const Candidate& blamed, bool confirmed, std::string verdict) {
    fault_.verdict = std::move(verdict);
    fault_.confirmed = confirmed;
    return blamed.resource;
  }

  const Resource* after_free(bool confirmed) {
    const Range& range = *dead_.range;
    const char* ending = dead_.resource->type == "memory"          ? "it was freed"
                         : dead_.resource->destroyed == range.gone ? "it was destroyed"
                                                                   : "its memory was freed";
    std::string text = std::format("{} was used {}after {}", describe(*dead_.resource),
                                   fault_.ms != never ? duration(fault_.ms - range.gone) + " " : "", ending);
    if (!confirmed && below_ && below_.distance <= near_bytes) text += ", or else " + overrun();
    return say(dead_, confirmed, text);
  }

  std::string overrun() {
    below_.relate("ends-before");
    const std::string amount = fault_.precision > 1
                                   ? std::format("{} to {}", below_.distance, below_.distance + fault_.precision - 1)
                                   : std::to_string(below_.distance);
    return std::format("the access is {} bytes past the end of {}", amount, describe(*below_.resource));
  }

  const Resource* past_end() {
    std::string text = overrun();
    if (dead_) text += std::format(", where {} once lay", describe(*dead_.resource));
    return say(below_, below_.given && !dead_, text);
  }

  const Resource* before_start() {
    above_.relate("starts-after");
    return say(
        above_, false,
        std::format("the access is {} bytes before the start of {}", above_.distance, describe(*above_.resource)));
  }

  const Resource* within() {
    // Its memory is mapped, so the memory alone explains nothing that a destroyed resource in it would not.
    if (alive_.resource->implicit && dead_ && !dead_.resource->implicit) return after_free(false);
    std::string text =
        std::format("the address is in {}, which is alive, so it was not resident or does not allow the access",
                    describe(*alive_.resource));
    if (dead_) text += std::format("; {} lay there before", describe(*dead_.resource));
    return say(alive_, false, text);
  }

  PageFault& fault_;
  std::span<const uint64_t> given_;
  std::vector<uint64_t> stale_;  // those of them that point into nothing alive
  Candidate alive_;
  Candidate dead_;
  Candidate below_;
  Candidate above_;
};

}  // namespace

void blame_fault(PageFault& fault, std::vector<Resource>& resources, std::span<const uint64_t> given) {
  Judge judge(fault, given);
  for (const Resource& resource : resources) {
    for (const Range& range : resource.ranges) {
      if (range.address != 0) judge.notice(range);
    }
  }
  for (Resource& resource : resources) {
    for (const Range& range : resource.ranges) {
      if (range.address != 0 && range.size != 0) judge.consider(resource, range);
    }
  }
  const Resource* blamed = judge.decide();
  const uint64_t first = blamed != nullptr ? blamed->id : 0;
  const auto related =
      std::ranges::stable_partition(resources, [](const Resource& one) { return !one.relation.empty(); });
  std::ranges::stable_sort(resources.begin(), related.begin(), std::greater(), [&](const Resource& one) {
    return std::tuple(one.id == first, !one.implicit, one.ranges[one.range].bound);
  });
}

}  // namespace gpuwhy::crash
