#include <gtest/gtest.h>

#include <random>

#include "import/exports/cells.h"
#include "import/exports/d3d12_calls.h"
#include "import/exports/numbers.h"
#include "import/exports/o3de.h"
#include "import/exports/pix.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace gpuwhy::import {
namespace {

using Form = Number::Form;

constexpr std::string_view pixtool_list =
    "Queue ID, Parent, Name, Global ID, EOP to EOP Duration (ns), PS Invocations\r\n"
    "0, -1, Frame 7, , , \r\n"
    "1, 0, Present, 1, , 0\r\n"
    "2, -1, Frame 8, , 7000, \r\n"
    "3, 2, SceneRender, , , \r\n"
    "4, 3, \"Sky, \"\"far\"\"\", , 2500, 9\r\n"
    "5, 4, ExecuteIndirect, 2, 2000, 9\r\n"
    "6, 5, DrawInstanced, 3, 1999.5, 9\r\n"
    "7, 3, PostProcessing, , , \r\n"
    "8, 7, Dispatch, 4, 4000, 0\r\n";
constexpr std::string_view window_copy =
    "Global ID\tName\tQueue ID\tEOP to EOP Duration (ns)\n"
    "\t Close()\t9\t\n"
    "1-2\t Sky\t0\t30\n"
    "1\t ClearRenderTargetView(View:res#1, Color:{Element:0, Element:0.1}, pRects:)\t2\t10\n"
    "2\t DrawInstanced(VertexCountPerInstance:3)\t4\t20\n"
    "3\t Present(window:<unknown>)\t12\t\n";
constexpr std::string_view o3de_frame = R"({"ClassData": {"frameTime": 3.5,
  "timestampEntries": [{"passName": "Root", "timestampResultInNanoseconds": 30},
    {"passName": "0", "timestampResultInNanoseconds": 10}, {"passName": "0", "timestampResultInNanoseconds": "20"}],
  "pipelineStatisticsEntries": [{"passName": "0", "pipelineStatisticsResult": {"vertexCount": 3}}]}})";

std::vector<std::vector<std::string>> rows_of(std::string_view text) {
  std::vector<std::vector<std::string>> rows;
  for (RowReader reader(text, ','); reader.next();) {
    rows.emplace_back();
    for (const std::string_view cell : reader.cells()) rows.back().push_back(text_of(cell));
  }
  return rows;
}

TEST(Cells, QuotesMayFollowASpaceAndNeedNotBeEscaped) {
  using Rows = std::vector<std::vector<std::string>>;
  EXPECT_EQ(rows_of("1, \"a, \"\"b\"\"\", 2\r\n3"), (Rows{{"1", "a, \"b\"", "2"}, {"3"}}));
  EXPECT_EQ(rows_of("1, \"a \"b\" c, d\", 2"), (Rows{{"1", "a \"b\" c, d", "2"}}));
  EXPECT_EQ(rows_of("\"two\nlines\",1\r2"), (Rows{{"two\nlines", "1"}, {"2"}}));
  EXPECT_EQ(rows_of("\"open, 1\n\"a, b\", 2\n"), (Rows{{"\"open", "1"}, {"a, b", "2"}}));
}

TEST(Numbers, AreReadInAnyLocale) {
  const std::pair<std::string_view, double> cases[] = {{" 12", 12},
                                                       {"12,5", 12.5},
                                                       {"0,968", 0.968},
                                                       {"\"2,518,490\"", 2518490},
                                                       {"2.518.490", 2518490},
                                                       {"1.234,5", 1234.5},
                                                       {"1\u00a0234,5", 1234.5},
                                                       {"2.5E+06", 2.5e6},
                                                       {"1234.567", 1234.567},
                                                       {"45 %", 45},
                                                       {"-1", -1},
                                                       {"18446744073709551615", 0x1p64}};
  for (const auto& [text, value] : cases) {
    EXPECT_EQ(read_number(text, 0).form, Form::number) << text;
    EXPECT_EQ(read_number(text, 0).value, value) << text;
  }
  for (const char* text : {"", " ", "n/a", "\"\""}) EXPECT_EQ(read_number(text, 0).form, Form::empty) << text;
  for (const char* text : {"1,2,3", "12 ms", "inf", "1e999", "5-6", "1 2", "--1", "e", ".", "06.05.2026"})
    EXPECT_EQ(read_number(text, 0).form, Form::text) << text;
  EXPECT_EQ(read_number("1,234", 0).form, Form::ambiguous);
  EXPECT_EQ(read_number("1,234", '.').value, 1234);
  EXPECT_EQ(read_number("1,234", ',').value, 1.234);
}

TEST(Arguments, BecomeJson) {
  EXPECT_EQ(arguments_as_json("N:1, p:{Type:UAV, Color:{Element:0, Element:0.5}}, r:, o:obj#3, q:\"x"),
            R"({"N":1,"p":{"Type":"UAV","Color":[0,0.5]},"r":null,"o":"obj#3","q":"\"x"})");
}

TEST(PixList, AnExpandedIndirectCallCountsOnce) {
  const auto contents = read_pix_list(pixtool_list, "list");
  ASSERT_TRUE(contents) << contents.error().message;
  EXPECT_EQ(contents->summary["counts"]["draws"], 1);
  ASSERT_EQ(contents->passes.size(), 2);
  EXPECT_EQ(contents->passes[0].first.name, "Sky, \"far\"");
  EXPECT_EQ(contents->passes[1].second.gpu_ns, 4000);
  EXPECT_EQ(contents->frames[1].second.gpu_ns, 7000);
}

TEST(Exports, TheSeedsOfTheFuzzerAreValid) {
  EXPECT_TRUE(read_pix_list(window_copy, "copy"));
  O3deReader reader;
  EXPECT_TRUE(reader.add("frame1.json", o3de_frame));
  EXPECT_EQ(reader.finish("folder").value().frames.at(0).second.gpu_ns, 30);
}

void fuzz(std::string_view text) {
  // A copy of the exact size, so that a sanitizer sees any read past its end.
  const Bytes bytes(text.begin(), text.end());
  EXPECT_NO_THROW(LLVMFuzzerTestOneInput(bytes.data(), bytes.size())) << text;
}

TEST(Exports, EveryTruncationIsRefusedOrSafe) {
  for (const std::string_view seed : {pixtool_list, window_copy, o3de_frame}) {
    for (size_t size = 0; size <= seed.size(); ++size) fuzz(seed.substr(0, size));
  }
}

TEST(Exports, DamagedTextIsRefusedOrSafe) {
  constexpr auto pieces = std::to_array<std::string_view>({",",
                                                           "\t",
                                                           "\"",
                                                           "\n",
                                                           "\r",
                                                           "-",
                                                           "0",
                                                           "9",
                                                           ".",
                                                           "{",
                                                           "}",
                                                           "(",
                                                           ")",
                                                           ":",
                                                           "e308",
                                                           "1,234",
                                                           "\xff",
                                                           {"\0", 1},
                                                           "99999999999999999999",
                                                           "Present",
                                                           "ExecuteIndirect",
                                                           "Frame 1",
                                                           "null",
                                                           "[",
                                                           " "});
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    std::string text(std::array{pixtool_list, window_copy, o3de_frame}[round % 3]);
    for (size_t changes = 1 + random() % 3; changes > 0; --changes) {
      const size_t at = random() % text.size();
      const size_t erased = random() % 4;
      const std::string piece =
          random() % 4 == 0 ? text.substr(random() % text.size(), 30) : std::string(pieces[random() % pieces.size()]);
      text.replace(at, erased, piece);
    }
    fuzz(text);
  }
}

}  // namespace
}  // namespace gpuwhy::import
