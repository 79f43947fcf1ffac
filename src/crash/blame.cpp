#include "crash/blame.h"

#include <format>
#include <ranges>

namespace gpuwhy::crash {
namespace {

constexpr uint64_t null_bytes = 64 << 10;
// An overrun by more than this is less likely than a use of what was freed there.
constexpr uint64_t near_bytes = 64 << 10;
// With no pointer to show for it, one by more than this is not thought of.
constexpr uint64_t far_bytes = 64 << 20;
// An index of 32 bits, into elements of up to 16 bytes.
constexpr uint64_t reach_of_pointer = uint64_t{16} << 32;
// What AMD's drivers put in descriptors that are not meant to be read.
constexpr uint64_t poison_descriptor = 0xbeefde000000;
constexpr size_t most_other_readings = 4;

// One way in which the fault may have come about.
struct Reading {
  enum class Kind : uint8_t { before_start, past_end, after_free, within };

  Kind kind;
  Resource* resource;
  const Range* range;
  bool given;  // a command in progress was handed a pointer into it
  uint64_t distance = 0;

  void relate(const char* relation) const {
    resource->relation = relation;
    resource->range = range - resource->ranges.data();
  }

  [[nodiscard]] int weight() const {
    switch (kind) {
      case Kind::within: return resource->implicit ? 3 : 8;
      case Kind::after_free: return given ? 7 : 5;
      case Kind::past_end: return given ? (distance <= near_bytes ? 6 : 4) : 2;
      default: return given ? 4 : 2;
    }
  }
  // Of equals, the nearest and then the newest, which is the likeliest to have a pointer left to it.
  [[nodiscard]] auto rank() const { return std::tuple(weight(), !resource->implicit, ~distance, range->bound); }
};

std::string duration(double ms) {
  if (ms >= 10'000) return std::format("{:.0f} s", ms / 1000);
  return ms >= 1 ? std::format("{:.0f} ms", ms) : std::format("{:.2f} ms", ms);
}

bool holds(const Range& range, uint64_t address) {
  return address - range.address < range.size;
}

class Judge {
 public:
  Judge(const PageFault& fault, std::vector<Resource>& resources, std::span<const uint64_t> given)
      : fault_(fault), given_(given), stale_(given.begin(), given.end()) {
    const auto each_range = [&](auto visit) {
      for (Resource& resource : resources) {
        for (const Range& range : resource.ranges) {
          if (range.address != 0 && range.size != 0) visit(resource, range);
        }
      }
    };
    each_range([&](const Resource&, const Range& range) {
      if (!is_later(range) && !is_gone(range))
        std::erase_if(stale_, [&](uint64_t address) { return holds(range, address); });
    });
    each_range([&](Resource& resource, const Range& range) { consider(resource, range); });
  }

  // The likeliest first.
  std::vector<Reading> readings() {
    if (fault_.address < null_bytes) return {};
    std::vector<Reading> all = std::move(found_);
    for (const std::optional<Reading>& nearest : {below_, above_}) {
      if (nearest && !nearest->given) all.push_back(*nearest);
    }
    // Memory speaks only where no resource in it does.
    const std::vector<Reading> named = all |
                                       std::views::filter([](const Reading& one) { return !one.resource->implicit; }) |
                                       std::views::take(most_suspects) | std::ranges::to<std::vector>();
    std::erase_if(all, [&](const Reading& one) {
      return one.resource->implicit && std::ranges::any_of(named, [&](const Reading& inner) {
               return inner.kind == one.kind && holds(*one.range, inner.range->address);
             });
    });
    std::ranges::stable_sort(all, std::greater(), &Reading::rank);
    // A pointer that leads to the fault outweighs what merely lies near it.
    if (!all.empty() && all.front().given && all.front().weight() >= 6)
      std::erase_if(all, [](const Reading& one) { return one.weight() == 2; });
    if (!all.empty() && all.front().given && all.front().kind == Reading::Kind::after_free)
      std::erase_if(all, [](const Reading& one) { return !one.given; });
    all.resize(std::min(all.size(), 1 + most_other_readings));
    return all;
  }

  [[nodiscard]] std::string text_of(const Reading& one) const {
    const std::string name = describe(*one.resource);
    if (one.kind == Reading::Kind::within)
      return std::format("the address is in {}, which is alive, so it was not resident or does not allow the access",
                         name);
    if (one.kind == Reading::Kind::before_start)
      return std::format("the access is {} bytes before the start of {}", one.distance, name);
    if (one.kind == Reading::Kind::past_end) {
      const std::string most = fault_.precision > 1 ? std::format(" to {}", one.distance + fault_.precision - 1) : "";
      return std::format("the access is {}{} bytes past the end of {}", one.distance, most, name);
    }
    const char* ending = one.resource->type == "memory"               ? "it was freed"
                         : one.resource->destroyed == one.range->gone ? "it was destroyed"
                                                                      : "its memory was freed";
    return std::format("{} was used {}after {}", name,
                       fault_.ms != never ? duration(fault_.ms - one.range->gone) + " " : "", ending);
  }

 private:
  [[nodiscard]] bool is_later(const Range& range) const { return fault_.ms != never && range.bound > fault_.ms; }
  [[nodiscard]] bool is_gone(const Range& range) const {
    return range.gone != never && (fault_.ms == never || range.gone <= fault_.ms);
  }

  void consider(Resource& resource, const Range& range) {
    const bool gone = is_gone(range);
    const auto inside = [&](uint64_t address) { return holds(range, address); };
    Reading one{gone ? Reading::Kind::after_free : Reading::Kind::within, &resource, &range,
                gone ? std::ranges::any_of(stale_, inside) : std::ranges::any_of(given_, inside)};
    if (inside(fault_.address) || range.address - fault_.address < fault_.precision) {
      one.relate(is_later(range) ? "covered-later" : gone ? "covered" : "covers");
      if (!is_later(range)) found_.push_back(one);
      return;
    }
    if (gone || is_later(range)) return;
    const bool is_below = range.address < fault_.address;
    one.kind = is_below ? Reading::Kind::past_end : Reading::Kind::before_start;
    one.distance = is_below ? fault_.address - range.address - range.size : range.address - fault_.address;
    one.given = one.given && one.distance <= (is_below ? reach_of_pointer : far_bytes);
    if (one.given) found_.push_back(one);
    if (one.distance > (is_below ? far_bytes : near_bytes)) return;
    std::optional<Reading>& nearest = is_below ? below_ : above_;
    const auto nearness = [](const Reading& each) { return std::pair(!each.resource->implicit, ~each.distance); };
    if (!nearest || nearness(one) > nearness(*nearest)) nearest = one;
  }

  const PageFault& fault_;
  std::span<const uint64_t> given_;
  std::vector<uint64_t> stale_;  // those of them that point into nothing alive
  std::vector<Reading> found_;
  std::optional<Reading> below_;  // the nearest that are alive
  std::optional<Reading> above_;
};

const char* without_resource(uint64_t address) {
  if (address < null_bytes)
    return "the address is at or near 0: a null pointer, a null descriptor, or one that is no address";
  if ((address & poison_descriptor) == poison_descriptor)
    return "the address is that of an unwritten descriptor, so a descriptor index is probably wrong";
  return "no resource that is known ever covered the address, nor lies near it: a wild pointer or index";
}

}  // namespace

void blame_fault(Crash& crash, PageFault fault, std::span<const uint64_t> given) {
  Judge judge(fault, crash.resources, given);
  const std::vector<Reading> readings = judge.readings();
  fault.verdict = readings.empty() ? without_resource(fault.address) : judge.text_of(readings.front());
  for (const Reading& other : readings | std::views::drop(1))
    crash.notes.push_back(std::format("Or else {}.", judge.text_of(other)));
  uint64_t blamed = 0;
  if (!readings.empty()) {
    const Reading& best = readings.front();
    blamed = best.resource->id;
    if (best.kind == Reading::Kind::past_end) best.relate("ends-before");
    if (best.kind == Reading::Kind::before_start) best.relate("starts-after");
    fault.confirmed = readings.size() == 1 && best.kind != Reading::Kind::within && best.weight() >= 5;
  }

  std::vector<Resource>& resources = crash.resources;
  const auto unrelated =
      std::ranges::stable_partition(resources, [](const Resource& one) { return !one.relation.empty(); });
  std::ranges::stable_sort(resources.begin(), unrelated.begin(), std::greater(), [&](const Resource& one) {
    return std::tuple(one.id == blamed, !one.implicit, one.ranges[one.range].bound);
  });
  crash.cause = "page-fault";
  crash.confirmed = fault.confirmed;
  crash.verdict = std::format("Page fault at {}{}: {}.", hex(fault.address), where_in_progress(crash), fault.verdict);
  crash.fault = std::move(fault);
}

void doubt(Crash& crash) {
  crash.confirmed = false;
  if (crash.fault) crash.fault->confirmed = false;
}

}  // namespace gpuwhy::crash
