#pragma once

// What a runner needs of its own process.

namespace ratchet::runner::process {

/// Makes SIGINT and SIGTERM notices, adopts orphans, line-buffers the log, and keeps `socket` from every
/// child process. Call it once.
void become_runner(int socket);

/// Whether SIGINT or SIGTERM has come. Any thread may ask.
bool noticed();

void leave_signals_to_other_threads();

/// Whether this is a forked copy of the runner, which has no socket.
bool is_forked_child();

bool has_children();

/// Puts back the working folder and the environment that the process had when it became a runner.
void return_to_start();

void flush_log();

/// Ends this process without running destructors, which may hang on what a failed hook left behind.
[[noreturn]] void exit_failed();

/// Ends this process and all that it started.
[[noreturn]] void kill_group();

}  // namespace ratchet::runner::process
