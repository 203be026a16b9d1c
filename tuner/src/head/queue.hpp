#pragma once

#include "head/run.hpp"

namespace ratchet::head {

/// Is told what a lasting head does; `name` is empty for what concerns no one entry. It must not block.
using QueueObserver = std::function<void(const std::string& name, const core::Note& note)>;

/// A lasting head in `options.dir`: it runs the entries of its queue, old and newly submitted, until a signal
/// stops it. Returns that signal. Throws as `run` does.
int run_queue(const RunOptions& options, Seconds worker_timeout, const QueueObserver& observer);

}  // namespace ratchet::head
