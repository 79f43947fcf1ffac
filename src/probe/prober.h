#pragma once

// Runs a capture's draws again as variants, and keeps what that needs for as long as the replay lasts.

#include "analysis/use_index.h"
#include "probe/pass_plan.h"
#include "probe/variants.h"
#include "replay/survey.h"
#include "vulkan/transfer/addressed_buffer.h"

namespace gpuwhy::probe {

// What the shaders of a variant wrote.
struct Report {
  const Variant* variant = nullptr;  // until the prober is next used
  uint32_t count = 0;
  Words words;  // that follow the header

  [[nodiscard]] const uint32_t* record(size_t index) const { return &words[index * variant->record_bytes / 4]; }
};

class Prober {
 public:
  explicit Prober(replay::Replayer& replayer);
  static Prober& of(replay::Replayer& replayer) { return replayer.companion<Prober>(); }

  Result<std::shared_ptr<const PassPlan>> plan_of(const replay::SurveyedPass& pass);
  // Fails if the event is no draw.
  Result<PlannedDraw> draw(capture::EventId event);
  Result<const analysis::UseIndex*> uses();
  analysis::Catalog& catalog() { return catalog_; }

  // The rest take draws of one pass, in order. The replay must have been brought into that pass, to before the first of
  // them: they are tested against the targets as they are there. With no scissor, they have the program's.

  // Called with a place among the draws. It records what it likes around `draw`.
  using Around = std::function<Result<void>(size_t index, const Variant& variant, const replay::Redraw::Draw& draw)>;
  // Only records. The caller then flushes the transfer.
  Result<void> redraw(std::span<const PlannedDraw> draws, const Changes& changes, std::optional<VkRect2D> scissor,
                      const Around& around);
  // The samples that pass, in all layers and views. With `together`, up to that many neighbours share one count, which
  // each of them gets. Without the device's `exact_counts`, a count says only whether there are any.
  Result<std::vector<uint64_t>> count(std::span<const PlannedDraw> draws, const Changes& changes,
                                      std::optional<VkRect2D> scissor, size_t together = 1);
  // For changes whose shaders write records, or that many bytes of marks. Fails if the records do not fit.
  Result<Report> report(const PlannedDraw& draw, const Changes& changes, std::optional<VkRect2D> scissor,
                        const ReportHeader& header, uint64_t mark_bytes = 0);

 private:
  Result<void> create_report(const Changes& changes);
  Result<void> read_report(ByteRange range, Bytes& into);

  replay::Replayer& replayer_;
  analysis::Catalog catalog_;
  vulkan::Owner owner_;
  vulkan::AddressedBuffer report_;
  Variants variants_;
  std::optional<analysis::UseIndex> uses_;
  std::map<replay::Position, std::shared_ptr<const PassPlan>> plans_;
  size_t planned_draws_ = 0;
};

}  // namespace gpuwhy::probe
