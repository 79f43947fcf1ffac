// Replays a WebGPU capture, and compares it with what the browser produced. Two compilers and often two rasterisers are
// at work, so they are held to a tolerance.

#include "base/child.h"
#include "ops/device_job.h"
#include "ops/webgpu/twin.h"
#include "ops/workspace.h"
#include "replay/read.h"

namespace gpuwhy::ops::web {
namespace {

// Of a channel's range, or of its value if that is above 1.
constexpr double channel_tolerance = 8.0 / 255;
constexpr double float_tolerance = 1e-3;
// Of a buffer's typical number. A sum that cancels has an error of the size of its terms.
constexpr double cancelled_tolerance = 1e-5;
constexpr double default_percent_that_may_differ = 1;

bool is_close(double one, double other, double relative, double absolute) {
  if (std::isnan(one) || std::isnan(other)) return std::isnan(one) && std::isnan(other);
  return one == other ||
         std::abs(one - other) <= std::max(absolute, relative * std::min(std::abs(one), std::abs(other)));
}

struct Tally {
  [[nodiscard]] Json as_json(const Object& object, std::string_view unit) const {
    return {{"resource", object.reference()},
            {"frame", nullptr},
            {"unit", unit},
            {"different", different},
            {"total", total},
            {"unstable", 0},
            {"undefined", 0},
            {"first_pixel", first}};
  }

  uint64_t total = 0;
  uint64_t different = 0;
  Json first;
};

Result<Tally> compare_pictures(const image::Picture& stored, const image::Picture& replayed, bool with_alpha) {
  Tally tally{uint64_t{stored.width} * stored.height};
  std::vector<image::Texel> one(stored.width);
  std::vector<image::Texel> other(stored.width);
  for (uint32_t y = 0; y < stored.height; ++y) {
    TRY(image::decode_row(stored, y, one));
    TRY(image::decode_row(replayed, y, other));
    for (uint32_t x = 0; x < stored.width; ++x) {
      bool same = true;
      for (size_t channel = 0; channel < (with_alpha ? 4U : 3U); ++channel)
        same &= is_close(one[x][channel], other[x][channel], channel_tolerance, channel_tolerance);
      if (!same && tally.different++ == 0) tally.first = {x, y};
    }
  }
  return tally;
}

double typical_size_in(ByteView words) {
  std::vector<float> sizes;
  for (size_t place = 0; place + 4 <= words.size(); place += 4) {
    if (const auto value = load<float>(&words[place]); std::isnormal(value)) sizes.push_back(std::abs(value));
  }
  if (sizes.empty()) return 0;
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

Tally compare_words(ByteView stored, ByteView replayed) {
  const double least = cancelled_tolerance * typical_size_in(stored);
  Tally tally{stored.size() / 4};
  for (size_t place = 0; place + 4 <= stored.size(); place += 4) {
    const std::array values{load<float>(&stored[place]), load<float>(&replayed[place])};
    // Small integers look like denormal floats.
    const bool are_floats =
        std::ranges::none_of(values, [](float value) { return std::fpclassify(value) == FP_SUBNORMAL; });
    const bool same = load<uint32_t>(&stored[place]) == load<uint32_t>(&replayed[place]) ||
                      (are_floats && is_close(values[0], values[1], float_tolerance, least));
    tally.different += same ? 0 : 1;
  }
  return tally;
}

Result<Json> compare_all(Recording& recording, const Twin& twin, const Args& args) {
  const Contents contents = TRY(Contents::of(recording));
  Workspace workspace(TRY(capture::Capture::open(twin.path)));
  gpuwhy::replay::Replayer& replayer = *TRY(workspace.replayer(args));
  TRY(replayer.restart());
  TRY(replayer.play_to(TRY(workspace.capture().last_event())));
  Json tallies = Json::array();
  for (const capture::Object& row : TRY(recording.capture.objects(std::nullopt, std::nullopt, {})).items) {
    if (row.type != "texture" && row.type != "buffer") continue;
    const Object& object = recording.objects[row.id];
    const Json& stored = at(object.form, "stored");
    const Result<ObjectId> counterpart = stored.is_null() ? fail("not kept") : twin.object_for(row.id);
    if (!counterpart || !contents.is_written(row.id)) continue;
    const vulkan::ObjectId id = gpuwhy::replay::vulkan_id(*counterpart);
    if (row.type == "buffer") {
      Bytes bytes(recording.objects.bytes_of(row.id, 0, whole_in(at(stored, "bytes"))).size());
      TRY(recording.blobs.read(static_cast<int64_t>(real_in(at(stored, "blob"))), 0, bytes));
      if (bytes.size() >= 4)
        tallies.push_back(
            compare_words(bytes, TRY(read_buffer(replayer, id, {0, bytes.size()}))).as_json(object, "words"));
    }
    for (const StoredTexels& texels : texels_in(object, "stored")) {
      if (texels.as_values || Texture(object).samples > 1) continue;
      const gpuwhy::replay::ReadPicture read =
          TRY(read_picture(replayer, {.image = id, .subresource = {.mip = texels.mip}}));
      if (read.undefined) continue;
      const image::Picture own = picture_of(texels, TRY(read_slice(recording.blobs, texels, 0)));
      tallies.push_back(TRY(compare_pictures(own, read.picture, !Texture(object).is_canvas)).as_json(object, "pixels"));
    }
  }
  return tallies;
}

Result<Json> tallies_of(Recording& recording, const Twin& twin, const Args& args) {
  const auto work = [&] {
    return compare_all(recording, twin, args).transform([](const Json& found) { return json_text(found); });
  };
  return Json::parse(TRY(run_in_child(work, "the replay", 10 * hang_seconds_in(args))));
}

double percent_in(const Json& tally) {
  return 100 * real_in(tally["different"]) / std::max(real_in(tally["total"]), 1.0);
}

// Shaders often fill buffers in an order that no two runs share, so those decide only where there is no picture.
const Json& worst_that_decides(const Json& tallies) {
  return *std::ranges::max_element(tallies, {},
                                   [](const Json& one) { return std::pair(one["unit"] == "pixels", percent_in(one)); });
}

Result<void> verify(Question& question, Answer& answer) {
  const Json tallies = TRY(tallies_of(question.recording, *TRY(question.twin()), question.args));
  if (tallies.empty())
    return fail(
        "the capture keeps no picture and no result of a shader, so there is nothing to verify; replay it without "
        "--verify");

  const double percent = question.args.number("tolerance").value_or(default_percent_that_may_differ);
  uint64_t pixels = 0;
  for (const Json& one : tallies) pixels += one["unit"] == "pixels" ? whole_in(one["total"]) : 0;
  Json mismatches = Json::array();
  const bool verified = percent_in(worst_that_decides(tallies)) <= percent;
  for (const Json& one : tallies) {
    if (one["different"] != 0) mismatches.push_back(one);
  }
  answer.data.update(
      {{"complete", true},
       {"verified", verified},
       {"compared", tallies.size()},
       {"pixels", pixels},
       {"mismatches", mismatches},
       {"tolerance", {{"channel", channel_tolerance}, {"float", float_tolerance}, {"percent", percent}}}});
  answer.failed |= !verified;
  return {};
}

}  // namespace

Result<std::string> doubt_about(Recording& recording, const Twin& twin, const Args& args) {
  std::string mix_up = TRY(Contents::of(recording)).mix_up();
  if (TRY(recording.capture.meta("summary")).contains("replaced")) return mix_up;
  const Json tallies = TRY(tallies_of(recording, twin, args));
  if (tallies.empty())
    return recording.has_initial_state ? "" : "the file stores no picture by which to check a replay";
  const Json& worst = worst_that_decides(tallies);
  if (percent_in(worst) <= default_percent_that_may_differ) return "";
  if (recording.has_initial_state) {
    return std::format("the replay differs from the browser's {} in {:.1f}% of its {}",
                       recording.objects[worst["resource"]["id"].get<ObjectId>()].label(), percent_in(worst),
                       text_in(worst["unit"]));
  }
  return std::format("the replay differs from the file's own picture of texture {} in {:.1f}% of its pixels{}{}",
                     json_text(worst["resource"]["id"]), percent_in(worst), mix_up.empty() ? "" : "; ", mix_up);
}

Result<Answer> replay(Question& question) {
  Recording& recording = question.recording;
  if (recording.last() < 0) return fail("the capture submits nothing; capture other frames");
  TRY(question.accept(TRY(question.gaps_after(recording.last())).first()));
  Json arguments = question.args.values();
  arguments.erase("verify");
  Answer answer = TRY(TRY(question.twin())->ask("replay", std::move(arguments), question));
  answer.data["events"] = recording.last() + 1;
  if (question.args.has("verify")) TRY(verify(question, answer));
  TRY(question.add_caveats(answer.data));
  return answer;
}

}  // namespace gpuwhy::ops::web
