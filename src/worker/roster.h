#pragma once

// The folder in which a user's workers are found. Each has a socket and a record of its memory, named by its key.

#include "base/daemon.h"

namespace gpuwhy::worker {

using Key = uint64_t;

struct Holding {
  uint64_t needed_bytes = 0;
  uint64_t spare_bytes = 0;
  Path file;
};

class Roster {
 public:
  static Result<Roster> open();

  [[nodiscard]] Path socket_of(Key key) const;
  // A worker is used, started and ended only by the holder of its turn, which lasts until this goes.
  [[nodiscard]] bool try_turn(Key key) const { return locks_.try_lock(key); }

  [[nodiscard]] std::optional<Holding> holding_of(Key key) const;
  void record(Key key, const Holding& holding) const;
  void forget(Key key) const;
  // Those used longest ago come first.
  [[nodiscard]] std::vector<Key> keys() const;
  // Gives whether it was running.
  bool end(Key key) const;

  // Ends idle workers until `wanted` fits, records as much of it as does, and gives the spare bytes granted. Nothing
  // if it must wait for busy ones. A worker that runs already never waits, nor does one that would be alone.
  [[nodiscard]] std::optional<uint64_t> admit(Key key, Holding wanted, uint64_t budget_bytes, bool running) const;

 private:
  Roster(Path folder, Locks locks) : folder_(std::move(folder)), locks_(std::move(locks)) {}

  [[nodiscard]] Path record_of(Key key) const;

  Path folder_;
  Locks locks_;
};

}  // namespace gpuwhy::worker
