#pragma once

#include <optional>

#include "core/opening.hpp"
#include "experiment/experiment_file.hpp"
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
/// Throws InputError if the cluster can start no worker that holds a trial.
void require_fit(const Experiment& settings, const providers::Cluster& cluster);

/// An experiment file as a run or a submission gives it.
struct Given {
  Experiment settings;
  core::Flags flags;
};

/// Loads a file with its `--set` flags, for the experiment in `folder`; or, with none, for a new one. Throws
/// InputError.
Given load_given(const experiment::ExperimentFile& file, const std::vector<std::string>& overrides,
                 const std::optional<store::Folder>& folder);

/// What each trial will take, once the assignments of `ratchet set` are applied. It needs no lock.
Experiment::Resources resources_in(const store::Folder& folder, const Experiment& settings,
                                   const core::Flags& flags);

/// Reads the sources of `learn_from` if the experiment is new, so that a wrong one is refused before any
/// folder is made or moved. Throws InputError.
std::vector<core::Lesson> first_lessons(const Experiment& settings, const store::Folder& folder, bool fresh);

/// Loads what the store has, and settles the settings with which it goes on. Nothing is committed yet, and
/// `retry_failed` adds that request. Throws InputError.
core::Opening opening_of(Given given, store::Store& store, const store::Folder& folder, bool retry_failed,
                         std::vector<core::Lesson> lessons);

/// The same for settings that are the stored ones, with what the store cannot hold. It commits the open
/// requests that need an opening, and does not look at the code.
core::Opening reopening_of(Experiment settings, store::Store& store);

/// Looks at the code, and deals with a change as `choice` says. Throws InputError if that is to refuse.
void settle_revision(core::Opening& opening, const store::Folder& folder, Experiment::OnChange choice);

/// Whether it is a job that has ended, and will not run again.
bool is_done_job(const core::Opening& opening);

/// The slow part, which any thread may do: pins git imports, stores the settings and, if `ship_files`, takes
/// the copy of `files` that it returns. An import that cannot be found becomes the opening's `refusal`.
std::optional<transfer::LocalFolder> prepare(core::Opening& opening, store::Store& store,
                                             const store::Folder& folder, bool ship_files,
                                             const os::Interruption* interruption = nullptr);

}  // namespace ratchet::head
