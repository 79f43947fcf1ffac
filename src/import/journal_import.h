#pragma once

#include <map>

#include "base/file.h"
#include "base/json.h"

namespace gpuwhy::import {

// What to read in place of some records, by their place from 0. No bytes leave one out.
using JournalEdits = std::map<uint64_t, Bytes>;

struct JournalImport {
  Path journal;
  Path output;
  Path shown;                    // the name that errors give the output
  Json command;                  // how the program was started
  bool may_end_early = false;    // then the capture holds as much as the journal does, and says so
  Path addr2line = "addr2line";  // for call stacks; a bare name is looked up in PATH
  JournalEdits edits;
};

// Makes a capture from the layer's journal.
Result<void> import_journal(const JournalImport& job);

}  // namespace gpuwhy::import
