#include <gmock/gmock.h>

#include <random>
#include <sstream>

#include "base/bytes.h"
#include "import/recordings/gfxr.h"
#include "import/recordings/rdc.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace gpuwhy::import {
namespace {

using testing::HasSubstr;

template <class... Values>
std::string packed(const Values&... values) {
  return (std::string(as_text(bytes_of(values))) + ...);
}

std::string block(uint32_t type, const std::string& body) {
  return packed(uint64_t{body.size()}, type) + body;
}

std::string trace_of(const std::string& blocks) {
  return "GFXR" + packed(0, 0, 1, 1, 1) + blocks;
}

// The state, with a submit of its own, and then frames 4 and 5.
std::string trimmed_trace() {
  const std::string submit = block(0x80000004, packed(0x11012) + std::string(100, 'x'));
  const std::string present = block(4, packed(0x110ae));
  return trace_of(submit + block(2, packed(2, uint64_t{5})) + submit + present + block(4, packed(0x11257)) + present);
}

std::string rdc_of(uint32_t api, const std::string& name) {
  return std::string(rdc_signature) + packed(0x102, 0) + "1.24 abcdef" + std::string(5, '\0') + packed(0, 3) + "jpg" +
         packed(uint64_t{0}, api, static_cast<uint8_t>(name.size() + 1)) + name + '\0';
}

constexpr std::string_view chunks_of_a_frame = R"(
<chunk id="1" name="vkCreateSwapchainKHR">
  <enum name="imageFormat" string="B8">44</enum>
  <uint name="width" width="4">8</uint>
  <uint name="height" width="4">6</uint>
  <ResourceId name="SwapChain" width="8">10</ResourceId>
  <uint name="NumImages" width="4">3</uint>
</chunk>
<chunk id="2" name="vkGetSwapchainImagesKHR">
  <ResourceId name="Swapchain">10</ResourceId>
  <uint name="SwapchainImageIndex">1</uint>
  <ResourceId name="SwapchainImage">12</ResourceId>
</chunk>
<chunk id="3" name="vkCreateImage">
  <enum name="format">44</enum>
  <uint name="width">8</uint>
  <uint name="height">6</uint>
  <ResourceId name="Image">20</ResourceId>
</chunk>
<chunk id="5" name="Internal::Frame Metadata">
  <uint name="frameNumber">7</uint>
</chunk>
<chunk id="6" name="Internal::End of Capture">
  <ResourceId name="PresentedImage">12</ResourceId>
</chunk>
)";

Result<GfxrTrace> scanned(const std::string& bytes) {
  std::istringstream file(bytes);
  return scan_gfxr(file, "trace");
}

Result<std::string> header_of(const std::string& bytes) {
  std::istringstream file(bytes);
  return check_rdc_header(file, "capture");
}

TEST(Recordings, ATrimmedTraceCountsWhatFollowsItsState) {
  const GfxrTrace trace = scanned(trimmed_trace()).value();
  EXPECT_EQ(std::tuple(trace.first_frame, trace.frames, trace.submits, trace.is_cut_short), std::tuple(4, 2, 2, false));
  EXPECT_EQ(trace.state_bytes, 24 + 116 + 24);
}

TEST(Recordings, ATraceThatIsCutShortKeepsItsWholeFrames) {
  const GfxrTrace trace = scanned(trimmed_trace().substr(0, trimmed_trace().size() - 1)).value();
  EXPECT_EQ(std::tuple(trace.frames, trace.is_cut_short), std::tuple(1, true));
}

TEST(Recordings, OtherApisAreRefusedByName) {
  EXPECT_THAT(scanned(trace_of(block(6, packed(0x31001)))).error().message, HasSubstr("Direct3D"));
  EXPECT_THAT(header_of(rdc_of(4, "D3D12")).error().message, HasSubstr("capture of D3D12,"));
  EXPECT_EQ(header_of(rdc_of(8, "Vulkan")).value(), "1.24");
}

TEST(Recordings, ThePresentedImageIsCountedFromTheLastOfItsLike) {
  std::istringstream xml{std::string(chunks_of_a_frame)};
  const RdcFrame frame = read_rdc_frame(xml);
  EXPECT_EQ(frame.number, 7);
  const RdcFrame::Presented found = frame.presented.value_or(RdcFrame::Presented{});
  EXPECT_EQ(std::tuple(found.format, found.width, found.height, found.later_alike), std::tuple(44, 8, 6, 2));
}

TEST(Recordings, CutsAndMutationsAreSurvived) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  for (const std::string& seed : {trimmed_trace(), rdc_of(8, "Vulkan"), std::string(chunks_of_a_frame)}) {
    for (size_t round = 0; round < 2000; ++round) {
      Bytes bytes(seed.begin(), seed.end());
      bytes[random() % bytes.size()] = random();
      bytes.resize(std::min(round, bytes.size()));
      EXPECT_NO_THROW(LLVMFuzzerTestOneInput(bytes.data(), bytes.size()));
    }
  }
}

}  // namespace
}  // namespace gpuwhy::import
