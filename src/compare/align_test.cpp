#include "compare/align.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <random>

namespace gpuwhy::compare {
namespace {

// Letters are strictly equal only in the same case.
std::vector<Keys> keys_of(std::string_view letters) {
  std::vector<Keys> keys;
  for (const uint8_t letter : letters) keys.push_back({letter, static_cast<uint64_t>(std::tolower(letter))});
  return keys;
}

// "=" for a pair, "-" for an item of the first alone, and "+" for one of the second.
std::string script(std::string_view a, std::string_view b) {
  std::string text;
  for (const Pairing& one : align(keys_of(a), keys_of(b))) text += is_pair(one) ? '=' : one[0] != absent ? '-' : '+';
  return text;
}

TEST(Align, FindsWhatWasAddedAndRemoved) {
  EXPECT_EQ(script("abcd", "abcd"), "====");
  EXPECT_EQ(script("abcd", "axbd"), "=+=-=");
  EXPECT_EQ(script("", "ab"), "++");
  EXPECT_EQ(script("xaabby", "zaacbbw"), "-+==+==-+");
}

TEST(Align, PairsAChangedItemByItsLooserKey) {
  EXPECT_EQ(script("aaaa", "aAaa"), "====");
  EXPECT_EQ(script("aaaaa", "AaaaA"), "=====");
  EXPECT_EQ(script("abc", "axBc"), "=+==");
}

TEST(Align, KeepsEveryItemOnceAndInOrder) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const uint32_t letters = 1 + random() % 12;
    Both<std::vector<Keys>> lists;
    for (auto& list : lists) {
      list.resize(random() % 30);
      for (Keys& keys : list) keys = {random() % (2 * letters), random() % letters, 0, random() % 3};
    }
    Pairing expected{};
    for (const Pairing& one : align(lists[0], lists[1])) {
      ASSERT_NE(one, (Pairing{absent, absent}));
      for (const size_t side : {0, 1}) ASSERT_TRUE(one[side] == absent || one[side] == expected[side]++);
      bool shares = !is_pair(one);
      for (size_t level = 0; level < key_levels && !shares; ++level)
        shares = lists[0][one[0]][level] != 0 && lists[0][one[0]][level] == lists[1][one[1]][level];
      ASSERT_TRUE(shares);
    }
    ASSERT_EQ(expected, (Pairing{lists[0].size(), lists[1].size()}));
  }
}

TEST(Align, PairsItemsThatMoved) {
  std::mt19937 random(3);
  for (int round = 0; round < 500; ++round) {
    std::vector<Keys> a(random() % 30);
    for (Keys& keys : a) keys = {1 + random() % 12, 0, 0, 1};
    std::vector<Keys> b = a;
    std::ranges::shuffle(b, random);
    const std::vector<Pairing> path = align_with_moves(a, b);
    ASSERT_EQ(path.size(), a.size());
    std::vector<bool> taken(b.size());
    for (size_t place = 0; place < path.size(); ++place) {
      ASSERT_EQ(path[place][0], place);
      ASSERT_EQ(a[place], b.at(path[place][1]));
      ASSERT_FALSE(taken[path[place][1]]);
      taken[path[place][1]] = true;
    }
  }
}

TEST(Align, PairsAllThatIsLeftOfUniqueItems) {
  std::mt19937 random(2);
  std::vector<Keys> all;
  std::vector<Keys> some;
  for (uint64_t key = 1; key <= 100'000; ++key) {
    all.push_back({key});
    if (random() % 3 != 0) some.push_back({key});
  }
  EXPECT_EQ(std::ranges::count_if(align(all, some), is_pair), std::ssize(some));
}

}  // namespace
}  // namespace gpuwhy::compare
