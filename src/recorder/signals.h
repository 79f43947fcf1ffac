#pragma once

// Notes the signals by which a process crashes, and hands each on to whatever handler the program has.

#include "recorder/crumbs.h"

namespace gpuwhy::recorder {

// Notes signals in one record for as long as it lasts.
class SignalWitness {
 public:
  SignalWitness(RecordFile& record, const Crumbs& crumbs, bool software);
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  // Steps in front of any handler that the program has installed since the last call.
  static void stay_in_front();

  RecordFile& record;
  const Crumbs& crumbs;
  bool software;
};

// While one exists, the threads that this thread starts are marked as the driver's. A fault on one of those is a
// software GPU's, and on any other the program's own.
class DriverThreads {
 public:
  DriverThreads();
  DriverThreads(const DriverThreads&) = delete;
  DriverThreads& operator=(const DriverThreads&) = delete;
  ~DriverThreads();

 private:
  int slack_;
};

}  // namespace gpuwhy::recorder
