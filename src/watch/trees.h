#pragma once

#include "watch/history.h"
#include "watch/queue_progress.h"

namespace gpuwhy::watch {

// Adds a queue's command buffers as trees of markers, with the pipelines of the commands in progress. Gives the
// addresses that those commands were handed in push constants.
std::vector<uint64_t> add_trees(const QueueProgress& queue, const History& history, crash::Crash& crash);

std::string queue_name(const flight::BatchDetails& batch, const History& history);

}  // namespace gpuwhy::watch
