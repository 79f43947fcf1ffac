#include "export/outline.h"

#include "export/source_text.h"

namespace gpuwhy::repro {

Result<Outline> Outline::read(const capture::Capture& capture, Sources& sources) {
  Outline outline(sources);
  std::ranges::move(TRY(capture.frames()).items, std::back_inserter(outline.frames_));
  std::ranges::move(TRY(capture.passes({})).items, std::back_inserter(outline.passes_));
  for (capture::Event& marker : TRY(capture.events({.kind = capture::Kind::marker}, {})).items)
    outline.markers_.push_back({marker.id, marker.last, std::move(marker.name)});
  return outline;
}

void Outline::enter_next_pass() {
  pass_end_.reset();
  if (passes_.empty() || passes_.front().first_event > frame_.last_event) {
    function_ = std::format("end_frame_{}", frame_.number.value_or(frame_.id));
  } else {
    function_ = std::format("pass_{}{}", passes_.front().id, identifier_words(passes_.front().name));
    pass_end_ = passes_.front().last_event;
    passes_.pop_front();
  }
  go_on();
}

void Outline::before(capture::EventId event, bool changes_batch) {
  const bool is_marker = !markers_.empty() && markers_.front().first == event;
  if (!frames_.empty() && frames_.front().first_event <= event) {
    frame_ = frames_.front();
    frames_.pop_front();
    sources_.heading(frame_.number ? std::format("Frame {}", *frame_.number) : "The submits");
    enter_next_pass();
  } else if (pass_end_ && event > *pass_end_) {
    // The barriers that follow a pass stay with it.
    if (is_marker || changes_batch || (!passes_.empty() && passes_.front().first_event <= event)) enter_next_pass();
  }
  if (!is_marker) return;
  const Marker& marker = markers_.front();
  sources_.leave_line();
  sources_.add(std::format("{}_label({});", marker.last ? "begin" : "insert", string_literal(marker.name)));
  if (marker.last) open_.push_back(*marker.last);
  markers_.pop_front();
}

// Markers of several queues need not nest. On one queue they must, so the outer one then ends late.
void Outline::after(capture::EventId event) {
  for (; !open_.empty() && open_.back() <= event; open_.pop_back()) sources_.add("end_label();");
}

}  // namespace gpuwhy::repro
