#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace gpuwhy::journal {

// The launcher names a folder in this variable. The layer writes its journals there, and finds the control file there.
inline constexpr const char* folder_variable = "GPUWHY_CAPTURE_FOLDER";
inline constexpr const char* control_file_name = "control";
inline constexpr const char* journal_extension = ".journal";

enum class Unit : uint32_t { frame, submit };

// What begins a capture, once its first frame or submit has been reached.
enum class Cue : uint32_t {
  none,
  label,    // a debug label that matches Control::label
  program,  // the program's own call, which also says where it ends
  between,  // the end of a queue's label that matches Control::label; the start of Control::end_label ends it
  submit,   // the submit call Trigger::first_submit, though frames are counted
};

// What to capture: `count` frames or submit calls, not before number `first`. Each process counts its own, from 0.
struct Trigger {
  Unit unit = Unit::frame;
  uint64_t first = 0;
  uint64_t count = 1;
  Cue cue = Cue::none;
  bool on_demand = false;  // nothing begins until Control::demanded is set
  bool any_unit = false;   // a submit may stand in for a frame, in a program that does not present
  bool rolling = false;    // each capture is dropped for the next, so that the one in which the program fails is left
  uint64_t first_submit = 0;
};

enum class Outcome : uint32_t {
  waiting,
  claimed,   // a process is filling in `text`
  captured,  // `text` is the name of a complete journal in the folder
  failed,    // `text` is the cause and the next step
};

// The control file, which the launcher and every process under it map. It is written in full before the program starts,
// so the layer can report through it when the disk is full, and the counts outlive a crash.
struct Control {
  static constexpr uint64_t current_version = 5;
  using Text = std::array<char, 1024>;  // ends with a zero

  uint64_t version = current_version;
  Trigger trigger;
  Text label{};
  Text end_label{};
  Text device{};  // the name of the only one that the program sees; empty for all
  bool callstacks = false;
  bool messages = false;  // a validation layer lies under ours

  std::atomic<bool> demanded;

  std::atomic<uint64_t> instances;     // created by all processes
  std::atomic<uint64_t> devices;       // likewise
  std::atomic<uint64_t> swapchains;    // likewise
  std::atomic<uint64_t> most_frames;   // presented by any one process
  std::atomic<uint64_t> most_submits;  // submit calls by any one process
  std::atomic<uint64_t> cues;          // labels that were tried, or captures that the program asked for
  std::atomic<uint64_t> begun;         // captures that have begun

  // The first process to move this from `waiting` decides the run.
  std::atomic<Outcome> outcome;
  Text text{};
};

}  // namespace gpuwhy::journal
