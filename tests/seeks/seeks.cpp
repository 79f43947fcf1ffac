// `seeks CAPTURE` checks that every image and buffer has the same bytes at an event however replay got there. The
// reference is played from the start in one piece. Exit 0: the same. 1: different. 2: unable to run.
//
// `seeks CAPTURE --defined` leaves out what the program discarded, for a device that really loses it.

#include <algorithm>
#include <iostream>
#include <random>

#include "base/hash.h"
#include "replay/read.h"

namespace {

using namespace gpuwhy;
using capture::EventId;
using replay::Replayer;

constexpr size_t most_events = 40;

// By object, and subresource or 0.
using Contents = std::map<std::pair<int64_t, size_t>, uint64_t>;

Result<Contents> read_all(Replayer& replayer, bool only_defined) {
  Contents contents;
  const auto into = [](uint64_t& hash) {
    return [&hash](const auto& /*where*/, ByteView bytes) -> Result<void> {
      hash = 31 * hash + hash64(bytes);
      return {};
    };
  };
  for (const capture::Object& object : TRY(replayer.capture().objects(std::nullopt, std::nullopt, {})).items) {
    const int64_t id = std::to_underlying(object.id);
    if (const auto buffer = replayer.buffer(replay::vulkan_id(object.id))) {
      TRY(replayer.transfer().read((*buffer)->as<VkBuffer>(), {0, (*buffer)->size}, into(contents[{id, 0}])));
    }
    vulkan::Image* image = replayer.image(replay::vulkan_id(object.id)).value_or(nullptr);
    if (image == nullptr) continue;
    for (const vulkan::Subresource& at : image->subresources(image->whole())) {
      const bool undefined = image->layout(at) == VK_IMAGE_LAYOUT_UNDEFINED || image->discarded[image->index_of(at)];
      uint64_t& hash = contents[{id, image->index_of(at)}] = undefined ? 1 : 2;
      if (!undefined || !only_defined) TRY(replayer.transfer().read(*image, at, into(hash)));
    }
  }
  TRY(replayer.transfer().flush());
  return contents;
}

Result<Contents> from_the_start(Replayer& replayer, EventId event, bool only_defined) {
  const std::optional<capture::Pass> pass = TRY(replayer.capture().pass_at(event));
  const bool cuts = pass && pass->type == "render" && event < pass->last_event;
  TRY(replayer.restart());
  TRY(replayer.play_to(event, cuts ? std::optional(pass->first_event) : std::nullopt));
  return read_all(replayer, only_defined);
}

Result<bool> check(const Path& path, bool only_defined) {
  const capture::Capture capture = TRY(capture::Capture::open(path));
  const std::unique_ptr<Replayer> replayer = TRY(Replayer::create(capture, {}));
  std::mt19937 random(1);
  std::vector<EventId> events;
  for (int64_t id = 1; id <= std::to_underlying(TRY(capture.last_event())); ++id) events.push_back(EventId{id});
  std::ranges::shuffle(events, random);
  events.resize(std::min(events.size(), most_events));

  std::map<EventId, Contents> expected;
  for (const EventId event : events) {
    Contents& contents = expected[event] = TRY(from_the_start(*replayer, event, only_defined));
    // Such as timestamps.
    const Contents again = TRY(from_the_start(*replayer, event, only_defined));
    std::erase_if(contents, [&](const auto& one) { return again.at(one.first) != one.second; });
  }

  bool same = true;
  const auto visit = [&](std::string_view how, const replay::CheckpointPolicy& policy) -> Result<void> {
    replayer->set_policy(policy);
    const uint64_t played_before = replayer->events_played();
    for (const EventId event : events) {
      TRY(replayer->seek(event));
      if (replayer->checkpoint_bytes() > policy.budget_bytes) return fail("{}: the budget is exceeded", how);
      const Contents contents = TRY(read_all(*replayer, only_defined));
      for (const auto& [part, hash] : expected[event]) {
        if (contents.at(part) == hash) continue;
        std::cerr << how << ": object " << part.first << " differs at event " << std::to_underlying(event) << '\n';
        same = false;
      }
    }
    std::cout << how << ": " << replayer->events_played() - played_before << '\n';
    return {};
  };
  const uint64_t often = std::max<uint64_t>(std::to_underlying(TRY(capture.last_event())) / 200, 1);
  TRY(visit("ample", {UINT64_MAX / 4, often}));
  const uint64_t ample = replayer->checkpoint_bytes();
  std::ranges::shuffle(events, random);
  TRY(visit("again", {UINT64_MAX / 4, often}));
  TRY(visit("dropping", {ample / 2, often}));
  TRY(visit("none", {0}));
  TRY(visit("timed", {ample}));
  std::ranges::sort(events);
  TRY(visit("stepping", {0}));
  return same;
}

}  // namespace

int main(int count, char** words) {
  const Result<bool> same = count > 1 ? check(words[1], count > 2) : fail("usage: seeks CAPTURE [--defined]");
  if (!same) std::cerr << same.error().message << '\n';
  return !same ? 2 : *same ? 0 : 1;
}
