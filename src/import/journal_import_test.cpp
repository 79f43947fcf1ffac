#include "import/journal_import.h"

#include <gtest/gtest.h>

#include <random>

#include "capture/capture.h"
#include "journal/journal.h"
#include "vulkan/codec/encode.h"
#include "vulkan/state/records.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace gpuwhy::import {
namespace {

using namespace vulkan;

class HandlesAreIds : public Facts {
  ObjectId id_of(VkObjectType /*type*/, uint64_t handle) override { return ObjectId{handle}; }
  SubpassUse subpass_use(VkRenderPass /*pass*/, uint32_t /*subpass*/) override { return {}; }
  void unknown_structure(VkStructureType /*tag*/) override {}
};

template <class... Args>
Bytes encoded(Args... calls) {
  HandlesAreIds facts;
  WireWriter bytes;
  (encode(calls, facts, bytes), ...);
  return bytes.copy();
}

// One frame that draws twice to an image under a marker.
std::vector<Bytes> small_journal() {
  std::vector<Bytes> records;
  const auto add = [&](const auto& one) {
    WireWriter bytes;
    record::write(bytes, one);
    records.push_back(bytes.copy());
  };
  constexpr ObjectId queue{1};
  constexpr ObjectId commands{4};
  auto* image = handle_from<VkImage>(2);
  auto* view = handle_from<VkImageView>(3);
  constexpr VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
  const VkImageCreateInfo image_info{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                     nullptr,
                                     0,
                                     VK_IMAGE_TYPE_2D,
                                     format,
                                     {2, 2, 1},
                                     1,
                                     1,
                                     VK_SAMPLE_COUNT_1_BIT};
  const VkImageViewCreateInfo view_info{
      VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, nullptr, 0, image, VK_IMAGE_VIEW_TYPE_2D, format, {},
      {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  const VkRenderingAttachmentInfo color{VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO, nullptr, view};
  const VkRenderingInfo rendering{VK_STRUCTURE_TYPE_RENDERING_INFO, nullptr, 0, {{}, {2, 2}}, 1, 0, 1, &color};
  const VkDebugUtilsLabelEXT label{VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, "Sky"};
  const args::vkCmdDraw draw{VK_NULL_HANDLE, 3, 1};

  add(record::Header{.program = "made up", .api_version = VK_API_VERSION_1_3});
  add(record::Queue{queue});
  add(record::EncodedCall{encoded(args::vkCreateImage{VK_NULL_HANDLE, &image_info, nullptr, &image})});
  add(record::EncodedCall{encoded(args::vkCreateImageView{VK_NULL_HANDLE, &view_info, nullptr, &view})});
  add(record::Name{id_in(image), "Target"});
  add(record::InitialTexels{id_in(image), {{}, 0, {}, {2, 2, 1}}, Bytes(16, 7)});
  add(record::Begin{});
  add(record::EncodedCall{encoded(args::vkQueueSubmit{id_as<VkQueue>(queue)})});
  add(record::Recording{commands, encoded(args::vkCmdBeginDebugUtilsLabelEXT{VK_NULL_HANDLE, &label},
                                          args::vkCmdBeginRendering{VK_NULL_HANDLE, &rendering}, draw, draw,
                                          args::vkCmdEndRendering{}, args::vkCmdEndDebugUtilsLabelEXT{})});
  add(record::Execute{queue, 0, {commands}});
  add(record::FrameEnd{0, id_in(image)});
  add(record::End{});
  return records;
}

TEST(JournalImport, MakesPassesOfRecords) {
  const TemporaryFolder folder = TemporaryFolder::beside(Path(testing::TempDir()) / "import").value();
  journal::Writer writer = journal::Writer::create(folder.path() / "journal").value();
  for (const Bytes& record : small_journal()) ASSERT_TRUE(writer.append(record));
  ASSERT_TRUE(writer.flush());
  ASSERT_TRUE(import_journal({folder.path() / "journal", folder.path() / "capture", "capture", Json::array()}));

  const auto passes = capture::Capture::open(folder.path() / "capture")->passes({}).value().items;
  ASSERT_EQ(passes.size(), 1);
  EXPECT_EQ(passes[0].name, "Sky");
  EXPECT_EQ(passes[0].draws, 2);
}

TEST(JournalImport, DamagedRecordsAreRefusedOrSafe) {
  std::mt19937 random(1);
  for (int round = 0; round < 600; ++round) {
    std::vector<Bytes> records = small_journal();
    Bytes& victim = records[random() % records.size()];
    const size_t at = random() % victim.size();
    switch (random() % 4) {
      case 0: victim[at] = random(); break;
      case 1: victim.insert(victim.begin() + static_cast<ptrdiff_t>(at), 1 + random() % 9, 0xff); break;
      case 2: victim.resize(at); break;
      default: victim = Bytes(records[random() % records.size()]);
    }
    WireWriter input;
    for (const Bytes& record : records) input.sized(record);
    EXPECT_NO_THROW(LLVMFuzzerTestOneInput(input.bytes().data(), input.size())) << round;
  }
}

}  // namespace
}  // namespace gpuwhy::import
