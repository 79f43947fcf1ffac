#include "probe/transformed.h"

#include "probe/contents.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;

constexpr uint64_t first_try_bytes = 1 << 20;
constexpr uint32_t number_words = 4;

// The buffer starts with the counter.
Result<Transformed> feed_back(replay::Replayer& replayer, const PlannedDraw& draw, uint64_t room) {
  constexpr uint64_t start = 16;
  TRY(replayer.seek(before(draw.event)));
  Batch& batch = replayer.transfer().batch();
  const Gpu& gpu = batch.gpu();
  Owner owner(gpu);
  const AddressedBuffer buffer = TRY(AddressedBuffer::create(
      gpu, owner, start + room,
      VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT | VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_COUNTER_BUFFER_BIT_EXT));
  VkQueryPool pool = TRY(owner.create(gpu.vk->vkCreateQueryPool, gpu.vk->vkDestroyQueryPool,
                                      {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                       .queryType = VK_QUERY_TYPE_TRANSFORM_FEEDBACK_STREAM_EXT,
                                       .queryCount = 1},
                                      "vkCreateQueryPool"));
  gpu.vk->vkCmdResetQueryPool(batch.commands(), pool, 0, 1);
  gpu.vk->vkCmdFillBuffer(batch.commands(), buffer.buffer, 0, start, 0);
  batch.barrier();

  Transformed result;
  const auto around = [&](size_t, const Variant& variant, const replay::Redraw::Draw& play) {
    result = {.scalars = variant.scalars, .numbered = variant.numbered, .record_words = variant.record_bytes / 4};
    const VkDeviceSize counter = 0;
    gpu.vk->vkCmdBindTransformFeedbackBuffersEXT(batch.commands(), 0, 1, &buffer.buffer, &start, &room);
    gpu.vk->vkCmdBeginQuery(batch.commands(), pool, 0, 0);
    gpu.vk->vkCmdBeginTransformFeedbackEXT(batch.commands(), 0, 0, nullptr, nullptr);
    Result<void> drawn = play();
    gpu.vk->vkCmdEndTransformFeedbackEXT(batch.commands(), 0, 1, &buffer.buffer, &counter);
    gpu.vk->vkCmdEndQuery(batch.commands(), pool, 0);
    return drawn;
  };
  // With an empty scissor, so that nothing is rasterised.
  const Result<void> recorded =
      Prober::of(replayer).redraw({&draw, 1}, {.vertex = Changes::Vertex::feedback}, VkRect2D{}, around);
  batch.barrier();
  TRY(replayer.transfer().flush());
  TRY(recorded);
  std::array<uint64_t, 2> counts{};
  TRY(check(gpu.vk->vkGetQueryPoolResults(gpu.device, pool, 0, 1, sizeof counts, counts.data(), sizeof counts,
                                          VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
            "vkGetQueryPoolResults"));
  result.kept = counts[0];
  result.primitives = counts[1];

  const auto read = [&](uint64_t offset, std::span<uint32_t> into) -> Result<void> {
    TRY(replayer.transfer().read(buffer.buffer, {offset, offset + into.size_bytes()},
                                 [&](uint64_t at, ByteView bytes) -> Result<void> {
                                   std::memcpy(&into[(at - offset) / 4], bytes.data(), bytes.size());
                                   return {};
                                 }));
    return replayer.transfer().flush();
  };
  uint32_t written = 0;
  TRY(read(0, {&written, 1}));
  if (result.kept == 0 || result.record_words == 0) return result;
  result.corners = std::min<uint64_t>(written, room) / 4 / result.record_words / result.kept;
  result.words.resize(result.vertices() * result.record_words);
  TRY(read(start, result.words));
  return result;
}

}  // namespace

ClipPosition Transformed::position(uint64_t vertex) const {
  const uint32_t* own = &words[vertex * record_words + (numbered ? number_words : 0)];
  const auto [x, y, z, w] = load<std::array<float, 4>>(own);
  return {x, y, z, w};
}

ShaderValues Transformed::outputs(uint64_t vertex) const {
  ShaderValues values = scalars;
  fill_values(values, &words[vertex * record_words + (numbered ? number_words : 0)]);
  return values;
}

std::optional<Transformed::Numbers> Transformed::numbers(uint64_t vertex) const {
  return numbered ? std::optional(load<Numbers>(&words[vertex * record_words])) : std::nullopt;
}

Result<Transformed> transform(replay::Replayer& replayer, const PlannedDraw& draw) {
  const replay::ProbeFeatures& features = replayer.device().probe_features();
  if (features.feedback_stride == 0 || !features.addresses) {
    return fail(
        "{} lacks transform feedback or device addresses, which give a draw's primitives; choose another device "
        "with --gpu",
        replayer.device().name());
  }
  if (draw.setup->program->has_stage(VK_SHADER_STAGE_MESH_BIT_EXT))
    return fail(
        "the primitives of a mesh shader cannot be read back; see them with `gpuwhy image --overlay wireframe`");
  if (draw.setup->pass.view_mask != 0)
    return fail("the primitives of a multiview draw cannot be read back; run one vertex with `gpuwhy debug --vertex`");
  Transformed result = TRY(feed_back(replayer, draw, first_try_bytes));
  if (at_built_in(result.scalars, std::to_underlying(spv::BuiltIn::Position)) == nullptr)
    return fail("the draw's shaders write no position; see their outputs with `gpuwhy debug --vertex`");
  if (result.kept == result.primitives) return result;
  const uint64_t needed = result.primitives * std::max(result.corners, 1U) * result.record_words * 4;
  return feed_back(replayer, draw, std::min(needed, Transformed::most_bytes));
}

std::array<double, 3> on_screen(const ClipPosition& position, const FixedState& state) {
  const VkViewport view = state.viewports.empty() ? VkViewport{} : state.viewports[0];
  const auto [x, y, z, w] = position;
  const double depth = state.negative_one_to_one ? (z / w + 1) / 2 : z / w;
  return {view.x + (x / w + 1) / 2 * view.width, view.y + (y / w + 1) / 2 * view.height,
          view.minDepth + depth * (view.maxDepth - view.minDepth)};
}

}  // namespace gpuwhy::probe
