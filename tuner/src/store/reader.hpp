#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <ratchet/experiment.hpp>
#include <ratchet/repeats.hpp>

#include "core/records.hpp"
#include "messages/objective.hpp"
#include "store/folder.hpp"
#include "store/sqlite.hpp"

namespace ratchet::store {

/// Time that all attempts have spent.
struct TimeSpent {
  Seconds stepping = 0;
  Seconds saving = 0;
};

/// An experiment as it was when the reader was made; make another to see later commits. It never delays the
/// head, but the head's log grows for as long as it lives.
///
/// It changes no file of a folder that has no live head, whatever its format.
///
/// It shows what users are to see. Waiting attempts are left out. With no live head, an experiment that is
/// stored as running is interrupted, its running trials are pending, its open attempts ended with the head,
/// and it has no workers.
class Reader {
 public:
  /// Reads `copy`, made by `copy_to`, in place of the folder's database if it is given. Throws
  /// InputError if the folder holds no experiment or one of a newer format, and std::runtime_error if its
  /// head is on another host and there is no copy.
  explicit Reader(const Folder& folder, std::optional<std::filesystem::path> copy = {});

  bool head_is_live() const { return head_is_live_; }
  const Experiment& settings() const { return settings_; }
  const Objective& objective() const { return objective_; }
  core::ExperimentRecord experiment();
  std::vector<core::WorkerRecord> workers();
  /// A worker that has ever been attached, and what it has done.
  struct Machine {
    core::MachineRecord record;
    std::optional<core::WorkerRecord> attached;
    std::int64_t trials = 0;
    std::int64_t running = 0;
    std::int64_t failures = 0;  ///< of attempts, whether or not they were forgiven
    double money = 0;           ///< that its machine has cost this experiment while it was attached
  };
  std::vector<Machine> machines();
  TimeSpent time_spent();
  /// Whether a `cancel` was answered, but no head has carried it out yet.
  bool has_open_cancel();
  /// With the assignments of the requests that no head has applied yet.
  core::Amendments amendments();

  std::int64_t newest_revision();

  std::int64_t trial_count();
  std::optional<core::TrialRecord> trial(TrialId id);
  /// By id. A visitor may call any other method.
  void for_each_trial(const std::function<void(const core::TrialRecord&)>& visit);
  /// The same, but a trial that has ended well in one attempt has only its state, costs, losses, criteria and
  /// `repeat_of`.
  void for_each_trial_in_brief(const std::function<void(const core::TrialRecord&)>& visit);
  /// The first `limit` of the trials that have an eligible score, the best first. With repeats, the runs of
  /// the configs that have evidence come first, in the order of that.
  std::vector<Ranked<TrialId>> ranking(std::int64_t limit);
  std::vector<core::TrialRecord> best_trials(std::int64_t limit);
  /// Empty without repeats.
  const std::vector<Evidence>& evidence();
  std::vector<core::AttemptRecord> attempts(TrialId id);

  /// Oldest first, without their manifests.
  std::vector<core::CheckpointRecord> checkpoints(TrialId id);
  /// Of a checkpoint that this reader has listed.
  Manifest manifest(const core::CheckpointName& name);
  /// The Unix time of each checkpoint that the attempt published, pruned ones too.
  std::vector<double> save_times(const core::AttemptRecord& attempt);

  /// In the order in which they were recorded. It needs a few words of memory for each trial, and no more.
  void for_each_result(const std::function<void(TrialId, const Result&)>& visit);
  /// By iteration.
  void for_each_result_of(TrialId id, const std::function<void(const Result&)>& visit);
  std::optional<Result> result(TrialId id, std::int64_t iteration);
  /// Newest first.
  std::vector<Result> latest_results(TrialId id, std::int64_t limit);
  /// The iteration of the trial's newest result that has the objective; 0 if there is none.
  std::int64_t last_scored_iteration(TrialId id);

  /// The iteration of the result that the trial is ranked by, or would be if that were eligible.
  std::int64_t ranked_iteration(const core::TrialRecord& trial);

  /// The iteration from which the objective has not been finite; none if its newest value is.
  std::optional<std::int64_t> diverged_at(const core::TrialRecord& trial);
  /// For each of these trials, its best loss up to each iteration at which the scheduler judged it.
  std::map<TrialId, std::map<std::int64_t, double>> reported_losses(const std::vector<TrialId>& trials);
  struct Report {
    TrialId trial{};
    std::int64_t iteration = 0;
    double loss = 0;
  };
  /// All that the scheduler has been told of results, in that order.
  std::vector<Report> reports();

  bool has_checkpoints();
  /// Of every trial, by name and without their manifests.
  void for_each_checkpoint(const std::function<void(const core::CheckpointRecord&)>& visit);

  /// See `Stamp`.
  std::int64_t stamp();
  /// Writes the database as this reader sees it into one file, whole or not at all. It syncs nothing.
  void copy_to(const std::filesystem::path& path);

  /// Oldest first.
  void for_each_note(const std::function<void(const core::Note&)>& visit);

 private:
  void settle(core::TrialRecord& trial) const;

  bool head_is_live_;
  sqlite::Connection database_;
  Experiment settings_;
  Objective objective_;
  std::optional<std::vector<Evidence>> evidence_;
};

/// Gives a newer view of the same experiment.
using Reopen = std::function<Reader()>;

}  // namespace ratchet::store
