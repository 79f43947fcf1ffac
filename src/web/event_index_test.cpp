#include "web/event_index.h"

#include <gmock/gmock.h>

#include <random>

namespace gpuwhy::web {
namespace {

using capture::EventId;
using capture::Kind;
using testing::ElementsAre;

// Two queues take turns, so the draws of "Sky" and "Ground" are mixed.
EventIndex two_queues() {
  const auto entry = [](int64_t id, int64_t parent, uint32_t name, Kind kind) {
    return capture::Outline::Entry{EventId{id}, EventId{parent}, name, kind};
  };
  return EventIndex({{entry(1, -1, 0, Kind::marker), entry(2, -1, 1, Kind::marker), entry(3, 1, 3, Kind::state),
                      entry(4, 1, 2, Kind::draw), entry(5, 2, 2, Kind::draw), entry(9, 1, 2, Kind::draw)},
                     {"Sky", "Ground", "vkCmdDraw", "vkCmdBindPipeline"}});
}

std::vector<int64_t> ids_in(const Json& list) {
  std::vector<int64_t> ids;
  for (const Json& item : list) ids.push_back(item["id"]);
  return ids;
}

std::vector<int64_t> rows_of(EventIndex& index, const RowChoice& choice) {
  return ids_in(index.rows(choice, 0, SIZE_MAX)["rows"]);
}

TEST(EventIndex, GroupsHoldTheirOwnEvents) {
  EventIndex index = two_queues();
  EXPECT_THAT(rows_of(index, {}), ElementsAre(1, 2));
  EXPECT_THAT(rows_of(index, {.toggled = {2}}), ElementsAre(1, 2, 5));
  EXPECT_THAT(rows_of(index, {.every_call = true, .open = true}), ElementsAre(1, 3, 4, 9, 2, 5));
  EXPECT_THAT(rows_of(index, {.flat = true}), ElementsAre(4, 5, 9));
}

TEST(EventIndex, EveryWordIsInTheNameOrAroundIt) {
  EventIndex index = two_queues();
  EXPECT_THAT(rows_of(index, {.search = "sky DRAW", .open = true}), ElementsAre(1, 4, 9));
  EXPECT_THAT(rows_of(index, {.search = "bind", .open = true}), ElementsAre(1, 3));
  EXPECT_THAT(rows_of(index, {.search = "5", .flat = true}), ElementsAre(5));
  EXPECT_THAT(rows_of(index, {.search = "sky ground"}), ElementsAre());
}

TEST(EventIndex, SteppingEntersClosedGroups) {
  const Json place = two_queues().locate({}, 9);
  EXPECT_EQ(place["row"], 2);
  EXPECT_EQ(place["previous"]["work"], 4);
  EXPECT_EQ(place["next"]["work"], 5);
  EXPECT_EQ(place["next"]["row"], 2);
  EXPECT_EQ(two_queues().locate({}, 3)["next"]["work"], 4);
}

TEST(EventIndex, DrawsAreScaledToFitTheirGroupAndNarrowOnesAreJoined) {
  EventIndex index = two_queues();
  index.set_times(std::to_array<EventTime>({{EventId{1}, 2}, {EventId{4}, 1}, {EventId{9}, 3}, {EventId{5}, 6}}));
  EXPECT_THAT(rows_of(index, {.flat = true, .slowest_first = true}), ElementsAre(5, 9, 4));
  const Json fine = index.timeline(0, INFINITY, 100);
  EXPECT_EQ(fine["total_ms"], 8);
  EXPECT_THAT(ids_in(fine["spans"]), ElementsAre(1, 4, 9, 2, 5));
  EXPECT_EQ(fine["spans"][2]["start_ms"], 0.5);
  EXPECT_EQ(index.timeline(0, INFINITY, 4)["spans"][1]["count"], 2);
  EXPECT_THAT(ids_in(index.timeline(3, 4, 100)["spans"]), ElementsAre(2, 5));
}

TEST(EventIndex, AnyParentsGiveEachEventOneRowWhereItIsLocated) {
  std::mt19937 random(11);
  capture::Outline outline{.names = {"draw"}};
  for (int64_t id = 0; id < 300; ++id)
    outline.entries.push_back({EventId{id}, EventId{static_cast<int64_t>(random() % 320) - 10}, 0, Kind::draw});
  EventIndex index(outline);
  const std::vector<int64_t> rows = rows_of(index, {.open = true});
  ASSERT_EQ(rows.size(), 300);
  for (int64_t id = 0; id < 300; ++id) EXPECT_EQ(rows.at(index.locate({.open = true}, id)["row"]), id);
}

}  // namespace
}  // namespace gpuwhy::web
