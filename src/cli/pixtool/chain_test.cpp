#include "cli/pixtool/chain.h"

#include <gmock/gmock.h>

#include <random>

#include "base/bytes.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace gpuwhy::cli::pixtool {
namespace {

using testing::ElementsAre;

// The reverse of splitting, as Windows' own programs do it.
std::string quoted_for_windows(std::string_view word) {
  std::string text = "\"";
  size_t slashes = 0;
  for (const char letter : word) {
    if (letter == '"') text.append(slashes + 1, '\\');
    slashes = letter == '\\' ? slashes + 1 : 0;
    text += letter;
  }
  return text.append(slashes, '\\') + '"';
}

TEST(PixtoolChain, QuotesAndBackslashesAreWindowsOwn) {
  EXPECT_THAT(split_command_line(R"(a\\b d"e f"g h)"), ElementsAre(R"(a\\b)", "de fg", "h"));
  EXPECT_THAT(split_command_line(R"(a\\\"b a\\\\"b c")"), ElementsAre(R"(a\"b)", R"(a\\b c)"));
  EXPECT_THAT(split_command_line(R"("" a"b"" c d)"), ElementsAre("", R"(ab" c d)"));
}

TEST(PixtoolChain, QuotedWordsAreSplitBack) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::string> words(random() % 4);
    std::string line;
    for (std::string& word : words) {
      while (random() % 6 != 0) word += std::string_view("a \t\"\\")[random() % 5];
      line += quoted_for_windows(word) + ' ';
    }
    ASSERT_EQ(split_command_line(line), words) << line;
  }
}

TEST(PixtoolChain, FlagsBelongToTheVerbBeforeThem) {
  const Chain chain =
      parse_chain(split_command_line("--output quiet Open-Capture a save-event-list --counters=x b --COUNTERS y"))
          .value();
  EXPECT_EQ(chain.options.last("output"), "quiet");
  ASSERT_EQ(chain.steps.size(), 2);
  EXPECT_EQ(chain.steps[1].argument, "b");
  EXPECT_THAT(chain.steps[1].all("counters"), ElementsAre("x", "y"));
}

TEST(PixtoolChain, CutsAndMutationsAreSurvived) {
  constexpr std::string_view seed =
      R"(--log-file=l launch a --command-line="b \"c\\" take-capture --frames 2 save-resource d.png --rtv=1 )"
      R"(recapture-region e --start=1 --end=2 --help=launch)";
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  for (int round = 0; round < 3000; ++round) {
    Bytes bytes(seed.begin(), seed.end());
    bytes[random() % bytes.size()] = round % 2 == 0 ? random() : seed[random() % seed.size()];
    bytes.resize(random() % (bytes.size() + 1));
    EXPECT_NO_THROW(LLVMFuzzerTestOneInput(bytes.data(), bytes.size()));
  }
}

}  // namespace
}  // namespace gpuwhy::cli::pixtool
