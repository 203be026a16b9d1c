#pragma once

#include <optional>

#include "core/opening.hpp"
#include "os/command.hpp"
#include "store/store.hpp"
#include "transfer/folder_writer.hpp"

namespace ratchet::providers {
struct Cluster;
}

// The way from an experiment's settings to the moment at which a head can open it.
namespace ratchet::head {

/// Fills in `resources` from its preset. Returns a remark for the user, or nothing. Throws InputError.
std::string apply_cluster(Experiment& settings, const providers::Cluster* cluster);

/// Loads what the store has, and settles the settings with which it goes on. `retry_failed` adds that
/// request, which is not committed yet, and neither is a new revision. `is_restart` is for an entry that a
/// lasting head takes up. Throws InputError.
core::Opening opening_of(Experiment settings, store::Store& store, const store::Folder& folder,
                         bool retry_failed, bool is_restart = false);

/// Whether it is a job that has ended, and will not run again.
bool is_done_job(const core::Opening& opening);

/// The slow part, which any thread may do: pins git imports, stores the settings and, if `ship_files`, takes
/// the copy of `files` that it returns. An import that cannot be found becomes the opening's `refusal`.
std::optional<transfer::LocalFolder> prepare(core::Opening& opening, store::Store& store,
                                             const store::Folder& folder, bool ship_files,
                                             const os::Interruption* interruption = nullptr);

}  // namespace ratchet::head
