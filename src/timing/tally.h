#pragma once

#include <map>

#include "base/json.h"
#include "timing/model.h"

namespace gpuwhy::timing {

inline constexpr double usual_budget_ms = 1000.0 / 60;

// Times in milliseconds.
class Samples {
 public:
  void add(int64_t ns);
  [[nodiscard]] size_t count() const { return values_.size(); }
  [[nodiscard]] double sum() const { return sum_; }
  [[nodiscard]] std::span<const float> values() const { return values_; }
  // The least value that this share of them does not exceed; 0 if there are none.
  [[nodiscard]] double percentile(double share) const;
  [[nodiscard]] double median() const { return percentile(0.5); }
  // Each is null if there are none.
  [[nodiscard]] Json mean() const;
  [[nodiscard]] Json spread() const;

 private:
  mutable std::vector<float> values_;
  mutable bool is_sorted_ = true;
  double sum_ = 0;
};

// Adds up frames.
class Tally {
 public:
  void add(const Frame& one);
  // Only what bound_of needs.
  void add_pace(const Frame& one);

  [[nodiscard]] size_t frames() const { return frame.count(); }
  // False if they are submits.
  [[nodiscard]] bool presented() const { return presented_; }
  // What a pass, or the calls of the frames' own thread, take in an ordinary frame.
  [[nodiscard]] double usual_ms(const Span& pass) const;
  [[nodiscard]] double usual_ms(Activity activity) const { return calls_[std::to_underlying(activity)].median(); }
  [[nodiscard]] double usual_bytes() const { return uploaded_.median() * 1e6; }

  // `frames`, `fps`, `frame_ms`, `bound` and the like.
  [[nodiscard]] Json summary(std::optional<double> budget_ms) const;
  // Markers and passes in the order of execution, each with its `depth`.
  [[nodiscard]] Json tree() const;
  // Slowest first.
  [[nodiscard]] Json passes() const;

  Samples frame;
  Samples cpu;
  Samples thread;
  Samples gpu;
  Samples submit;
  Samples display;
  size_t vsync_frames = 0;

 private:
  struct Node {
    Kind kind{};
    std::string name;
    std::string path;
    std::vector<uint32_t> children;
    uint32_t depth = 0;
    Samples times;  // one for each frame in which it ran
    uint64_t runs = 0;
    feed::Work work;
    std::array<double, feed::statistic_names.size()> statistics{};
    std::array<bool, feed::statistic_names.size()> has_statistic{};
  };

  std::optional<uint32_t> node_for(uint32_t parent, const Span& span);
  [[nodiscard]] Json describe(const Node& node, const Node& pass) const;
  void add_to_tree(const Node& node, uint32_t depth, Json& list) const;

  std::vector<Node> nodes_{1};  // the first is the root
  std::map<std::tuple<uint32_t, Kind, std::string>, uint32_t, std::less<>> by_name_;
  std::map<std::pair<Kind, std::string>, uint32_t> passes_by_path_;
  std::array<Samples, activity_names.size()> calls_;
  Samples uploaded_;
  bool presented_ = true;
};

uint64_t uploaded_bytes(const Frame& frame);
// What limits the frame rate, as `verdict`, `why` and `budget_ms`, and the display's period if frames keep to it.
std::pair<Json, std::optional<double>> bound_of(const Tally& tally, std::optional<double> budget_ms);

}  // namespace gpuwhy::timing
