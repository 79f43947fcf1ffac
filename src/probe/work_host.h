#pragma once

// Gives the interpreter the resources of one draw or dispatch, as they were just before it.

#include "analysis/work_state.h"
#include "interpreter/host.h"
#include "probe/contents.h"

namespace gpuwhy::probe {

// What differs between the invocations of one draw or dispatch.
struct StageInputs {
  std::function<std::optional<uint64_t>(uint32_t lane, const interpreter::InputRequest& request)> input =
      [](uint32_t, const interpreter::InputRequest&) { return std::nullopt; };
  std::function<std::optional<uint32_t>(uint32_t lane, uint32_t built_in, uint32_t element)> built_in =
      [](uint32_t, uint32_t, uint32_t) { return std::nullopt; };
  uint32_t layer = 0;  // of the framebuffer, in which a fragment reads its input attachments
};

// Changes what the shader reads, to learn how much that matters.
struct Alteration {
  std::function<void(const TexelAddress& at, interpreter::Texel& value)> texel;
  std::function<void(vulkan::ObjectId buffer, uint64_t offset, std::span<uint8_t> bytes)> bytes;
  std::optional<interpreter::Descriptor> stand_in;  // one that gives no data, and now gives ones
};

// What an image descriptor shows.
struct BoundImage {
  [[nodiscard]] TexelAddress address_of(const interpreter::TexelPlace& place) const;
  // For a texel buffer.
  [[nodiscard]] uint64_t offset_of(uint32_t texel) const;

  interpreter::ImageView view;
  vulkan::ObjectId resource{};  // an image, or a buffer; none for a null descriptor
  bool is_buffer = false;
  uint64_t buffer_offset = 0;
  VkFormat format{};
  VkImageAspectFlagBits aspect = VK_IMAGE_ASPECT_COLOR_BIT;
  std::optional<uint32_t> first_slice;  // of a 3D image
};

class WorkHost : public interpreter::Host {
 public:
  WorkHost(replay::Replayer& replayer, analysis::WorkState& work, VkShaderStageFlagBits stage);

  Result<std::optional<uint64_t>> input(uint32_t lane, const interpreter::InputRequest& request) override;
  Result<std::optional<uint32_t>> built_in(uint32_t lane, uint32_t built_in, uint32_t element) override;
  Result<std::optional<interpreter::BufferRange>> bound_buffer(const interpreter::Descriptor& descriptor) override;
  Result<std::optional<interpreter::BufferRange>> addressed_buffer(uint64_t address) override;
  Result<bool> read_buffer(uint64_t buffer, uint64_t offset, std::span<uint8_t> into) override;
  Result<bool> read_push_constants(uint64_t offset, std::span<uint8_t> into) override;
  Result<std::optional<interpreter::ImageView>> bound_image(const interpreter::Descriptor& descriptor) override;
  Result<std::optional<interpreter::Sampler>> bound_sampler(const interpreter::Descriptor& descriptor) override;
  Result<std::optional<interpreter::Texel>> read_texel(const interpreter::Descriptor& image,
                                                       const interpreter::TexelPlace& place) override;

  // Forgets the problems of the invocation before.
  void begin(StageInputs inputs, Alteration alteration);

  // Null if the descriptor shows nothing, or the shader has not asked for it.
  [[nodiscard]] const BoundImage* image_at(const interpreter::Descriptor& descriptor) const;
  // None for an inline uniform block.
  [[nodiscard]] static vulkan::ObjectId buffer_named(uint64_t buffer);
  // Why the descriptor gives no data, or data that is not defined. Empty if nothing is wrong with it.
  [[nodiscard]] std::string problem_at(const interpreter::Descriptor& descriptor) const;
  [[nodiscard]] std::vector<std::string> problems() const;
  Contents& contents() { return contents_; }

 private:
  struct Slot {
    vulkan::Descriptor descriptor;
    uint64_t dynamic_offset = 0;
    const Bytes* inline_bytes = nullptr;
  };

  std::optional<Slot> slot_at(const interpreter::Descriptor& descriptor);
  std::nullopt_t note(const interpreter::Descriptor& descriptor, std::string_view problem);
  void note(const std::string& problem);
  std::optional<BoundImage> describe_view(const interpreter::Descriptor& descriptor, const vulkan::Descriptor& held);

  replay::Replayer& replayer_;
  analysis::WorkState& work_;
  Contents contents_;
  StageInputs inputs_;
  Alteration alteration_;
  std::vector<std::optional<uint8_t>> pushed_;
  bool pushed_through_another_layout_ = false;
  std::vector<const Bytes*> inline_blocks_;
  std::optional<std::vector<const vulkan::Buffer*>> addressable_;
  std::map<interpreter::Descriptor, BoundImage> images_;
  std::map<interpreter::Descriptor, std::string> descriptor_problems_;
  std::vector<std::string> other_problems_;
};

// Such as "set 0, binding 2[5]".
std::string label_of(const interpreter::Descriptor& descriptor);

}  // namespace gpuwhy::probe
