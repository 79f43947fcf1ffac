#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace gpuwhy::journal {

// The launcher names a folder in this variable. The layer writes its journals there, and finds the control file there.
inline constexpr const char* folder_variable = "GPUWHY_CAPTURE_FOLDER";
inline constexpr const char* control_file_name = "control";

enum class Unit : uint32_t { frame, submit };

// What to capture: `count` frames or submit calls from number `first`. Each process counts its own, from 0.
struct Trigger {
  Unit unit = Unit::frame;
  uint64_t first = 0;
  uint64_t count = 1;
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
  static constexpr uint64_t current_version = 1;

  uint64_t version = current_version;
  Trigger trigger;

  std::atomic<uint64_t> instances;     // created by all processes
  std::atomic<uint64_t> devices;       // likewise
  std::atomic<uint64_t> most_frames;   // presented by any one process
  std::atomic<uint64_t> most_submits;  // submit calls by any one process
  std::atomic<uint64_t> begun;         // captures that have begun

  // The first process to move this from `waiting` decides the run.
  std::atomic<Outcome> outcome;
  std::array<char, 1024> text{};  // ends with a zero
};

}  // namespace gpuwhy::journal
