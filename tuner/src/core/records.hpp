#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <ratchet/trial_observer.hpp>

#include "messages/manifest.hpp"
#include "messages/objective.hpp"
#include "messages/resources.hpp"

// What an experiment keeps in its store. Times are Unix times, unless they are `Seconds`.
namespace ratchet::core {

enum class ExperimentState { running, interrupted, finished, failed };
enum class TrialState { pending, running, paused, completed, early_stopped, failed, cancelled };
enum class EndReason { finished, paused, notice, worker_lost, head_lost, failed, cancelled };

/// What the scheduler has decided about a trial. A script that exits has stopped itself.
enum class Verdict { none, stop, pause };

/// What a user has asked of a trial, in place of the scheduler. It stays when it has been carried out.
enum class Wish { none, stop, pause };

inline bool has_ended(TrialState state) {
  return state != TrialState::pending && state != TrialState::running && state != TrialState::paused;
}

struct ExperimentRecord {
  /// Stays `running` when a head is killed; a reader knows better by the folder's lock.
  ExperimentState state = ExperimentState::running;
  std::string error;                  ///< why it failed
  std::string waiting;                ///< why its trials wait, if they do
  Seconds elapsed = 0;                ///< under all of its heads
  std::int64_t results_recorded = 0;  ///< rolled back ones too: the next result's `order`
  std::int64_t workers_named = 0;
  std::string clash;      ///< names a file that its trials have shared, so that no result can be trusted
  double counted_at = 0;  ///< the Unix time as of which `elapsed` holds

  /// The trials before this one were chosen under another space or searcher, or under other limits.
  std::int64_t first_since_change = 0;

  double money = 0;           ///< that its machines have cost
  double paid_until = 0;      ///< the Unix time as of which `money` holds
  double began_at = 0;        ///< its deadline counts from here
  double expected_at = 0;     ///< when its work ended, or the earliest that it can
  bool has_finished = false;  ///< and has not worked since; more work gets a new deadline

  bool operator==(const ExperimentRecord&) const = default;
};

struct TrialRecord {
  TrialId id{};
  TrialState state = TrialState::pending;
  std::string config;  ///< JSON
  std::uint64_t seed = 0;
  Progress progress;
  std::int64_t judged = 0;          ///< the iteration of its last report to the scheduler
  Verdict verdict = Verdict::none;  ///< given at `judged`
  std::int64_t attempts = 0;
  std::int64_t failures = 0;
  std::int64_t preemptions = 0;
  std::int64_t strikes = 0;  ///< workers that vanished under it in a row, with no new checkpoint
  std::string error;         ///< of its last failure: the cause, then the end of the log
  std::optional<TrialId> parent;
  std::int64_t inherited = 0;       ///< iterations of its history that are its parent's
  std::int64_t steps_repeated = 0;  ///< results dropped by rollbacks
  Seconds seconds_repeated = 0;
  bool infeasible = false;           ///< it has failed because its config is hopeless
  std::int64_t revision = 0;         ///< of its newest attempt
  bool outdated = false;             ///< its results are of older code, and only guide the search
  std::optional<TrialId> repeat_of;  ///< the first trial that had its config

  Wish wish = Wish::none;
  bool added = false;            ///< a user gave its config
  bool forgotten = false;        ///< a user keeps it out of `best` and of every model
  std::int64_t extended_to = 0;  ///< unless 0, it trains to this iteration, and nothing else ends it

  /// Whether it counts towards `num_samples`.
  bool is_sample() const { return !parent && !repeat_of && !added; }
  bool may_be_best() const { return !infeasible && !outdated && !forgotten; }

  bool operator==(const TrialRecord&) const = default;
};

/// What the trial is ranked by among the others.
inline Score standing_of(const TrialRecord& trial, const Objective& objective) {
  return trial.may_be_best() ? objective.score_of(trial.progress, trial.state == TrialState::completed)
                             : Score();
}

struct AttemptRecord {
  TrialId trial{};
  std::int64_t number = 0;  ///< from 0 within its trial
  AttemptId id{};
  std::string worker;
  bool local = false;    ///< its worker ends with the head
  bool waiting = false;  ///< behind another attempt in its slot; users are not shown it
  std::int64_t from_iteration = 0;
  std::int64_t to_iteration = 0;
  std::int64_t results = 0;
  std::optional<EndReason> end;
  bool unconfirmed = false;  ///< it failed, but that may yet prove to be a preemption
  std::string cause;         ///< of a failure or a loss
  std::string program;
  double started_at = 0;
  std::optional<double> ended_at;
  Seconds step_seconds = 0;
  Seconds save_seconds = 0;
  std::int64_t lease = 0;            ///< its worker may run this far, even while there is no head
  std::optional<std::int64_t> slot;  ///< its number on the first node's worker; format 1 did not keep it

  bool operator==(const AttemptRecord&) const = default;
};

/// Names the folder trials/<trial>/checkpoints/<iteration>, with `.<part>` after it unless `part` is 0. Of
/// two checkpoints of a trial, the newer has the greater name.
struct CheckpointName {
  TrialId trial{};
  std::int64_t iteration = 0;
  std::int64_t part = 0;  ///< counts the saves made inside the step after `iteration`

  friend auto operator<=>(const CheckpointName&, const CheckpointName&) = default;
};

/// Its score is that of `progress.last`, unless it was saved inside a step.
struct CheckpointRecord {
  CheckpointName name;
  AttemptId attempt{};
  std::int64_t number = 0;  ///< within that attempt
  Progress progress;
  std::shared_ptr<const Manifest> manifest;
  std::string memo;  ///< see `msg::Offer`
};

/// What trials run: a digest of each setting that says so, and of each file of the code, by its name.
using Revision = std::map<std::string, std::string>;

struct RevisionRecord {
  std::int64_t number = 0;  ///< from 0
  Revision parts;

  bool operator==(const RevisionRecord&) const = default;
};

/// Only an active worker is given trials.
enum class Health { active, draining, set_aside };

/// A worker that has ever been attached.
struct MachineRecord {
  std::string name;
  std::string host;
  Health health = Health::active;
  std::string reason;  ///< why it is not active
  std::string type;
  std::string zone;

  bool operator==(const MachineRecord&) const = default;
};

/// Money by the name of the worker whose machine cost it. The empty name has that of machines with no worker.
using Payments = std::map<std::string, double>;

/// How the trials of one revision have fared on one worker process. See `WorkerHealth`.
struct TrackRecord {
  WorkerId worker{};
  bool local = false;
  std::int64_t revision = 0;
  bool has_done_well = false;  ///< it has concluded an attempt
  std::set<TrialId> forgiven;  ///< failures there have been taken back

  // The rest is since the last attempt that it concluded.
  std::map<TrialId, std::int64_t> failed_at;  ///< the last iteration that each trial reached there
  std::set<TrialId> passed_elsewhere;
  std::vector<TrialId> confirmed;  ///< once for each failure that counts against the trial
  std::string cause;               ///< of the last failure
};

/// A worker that is attached now.
struct WorkerRecord {
  std::string name;
  std::string host;
  std::int64_t pid = 0;
  Resources resources;
  bool spot = false;
  std::string type;
  std::string zone;
};

/// One call of the searcher or the scheduler, with the answer. A restarted head repeats the call, but the
/// stored answer stands.
struct Event {
  enum class Action { proceed, stop, pause, clone };
  enum class Kind {
    suggest,  ///< to the searcher: `suggest`, then `on_start`
    adopt,    ///< to the searcher: `on_start` of a trial that it did not suggest; `parent` names what it
              ///< repeats
    start,    ///< to the scheduler
    report,
    rollback,
    end,
    pause,  ///< it has the loss that the trial has reached, unless its `iteration` is 0
    resume,
    advice,   ///< `bytes` holds it
    means,    ///< to the scheduler; `bytes` holds them
    clone,    ///< to the scheduler, after `start`; `bytes` holds the id of the trial that it replaces
    replace,  ///< the scheduler has named this paused trial; the rest is as for a report's decision to clone
  };

  std::int64_t order = 0;  ///< from 1; there may be gaps
  Kind kind = Kind::start;
  TrialId trial{};
  std::int64_t iteration = 0;
  double loss = 0;  ///< may be infinite
  double best_loss = 0;
  Ending ending = Ending::completed;
  std::string bytes;
  /// What was decided on a report. For a clone, `bytes` holds its config and `parent` names what it copies.
  std::optional<Action> action;
  std::optional<TrialId> parent;
  Criteria criteria;
  Criteria best_criteria;

  bool has_trial() const { return kind != Kind::advice && kind != Kind::means; }
};

/// A searcher's or a scheduler's state after the events up to `order`. A searcher's has an order but no bytes
/// if another searcher had those events, or if they have been revised since.
struct Snapshot {
  std::int64_t order = 0;
  std::string bytes;
};

/// A snapshot's size grows with the events, so snapshots are spaced out in proportion. That keeps the cost of
/// each event flat.
inline bool is_snapshot_due(std::int64_t order, std::int64_t saved_order) {
  return order - saved_order > 200 && order - saved_order > saved_order / 2;
}

/// Something that a user has asked of an experiment. It is stored before it is acknowledged. Whichever head
/// finds it open applies it, and marks it as done in the transaction that completes its effect.
struct RequestRecord {
  enum class Kind {
    cancel,
    retry_failed,
    set,
    add,
    stop,
    pause,
    resume,
    forget,
    unforget,
    extend,
    repeat,
    prune
  };

  std::int64_t id = 0;  ///< from 0, in the order of asking
  Kind kind = Kind::cancel;
  double asked_at = 0;
  std::optional<double> done_at;

  /// Random, or 0. A command that has heard no answer asks again with the same, and nothing is done twice.
  std::uint64_t token = 0;
  std::vector<TrialId> trials;     ///< that it concerns; once `add` or `repeat` is done, those that it made
  std::vector<std::string> words;  ///< the assignments of `set`, or the config of `add` as JSON
  std::int64_t count = 0;          ///< the iteration of `extend`, or the runs of `repeat`

  /// These change what the searcher and the scheduler are made from, so the experiment is opened again.
  bool needs_opening() const { return kind == Kind::set || kind == Kind::forget || kind == Kind::unforget; }

  bool operator==(const RequestRecord&) const = default;
};

inline RequestRecord& add_request(std::vector<RequestRecord>& all, RequestRecord::Kind kind,
                                  double asked_at) {
  return all.emplace_back(RequestRecord{std::ssize(all), kind, asked_at});
}

inline bool has_open_request(const std::vector<RequestRecord>& all, RequestRecord::Kind kind) {
  return std::ranges::any_of(all, [&](const RequestRecord& one) { return one.kind == kind && !one.done_at; });
}

inline std::vector<std::string> open_assignments(const std::vector<RequestRecord>& all) {
  std::vector<std::string> assignments;
  for (const RequestRecord& request : all) {
    if (request.kind == RequestRecord::Kind::set && !request.done_at)
      assignments.insert(assignments.end(), request.words.begin(), request.words.end());
  }
  return assignments;
}

/// A run's `--set` flags, for the keys that `ratchet set` can change too.
struct Flags {
  std::vector<std::string> on_file;
  /// These change a part of what `ratchet set` gave as a whole, so they were not applied to the file.
  std::vector<std::string> on_assignments;

  bool has(const std::string& flag) const {
    return std::ranges::count(on_file, flag) + std::ranges::count(on_assignments, flag) > 0;
  }

  bool operator==(const Flags&) const = default;
};

/// The changes of `ratchet set` that are in force, and what shows whether a later run overrules them.
struct Amendments {
  std::string given;  ///< the settings without them, as YAML; empty if there are none
  std::vector<std::string> assignments;
  Flags flags;  ///< of the last run

  bool operator==(const Amendments&) const = default;
};

/// A trial of another experiment, copied in for `learn_from`.
struct Lesson {
  std::string source;  ///< as the settings name it
  TrialId trial{};
  std::string config;  ///< JSON
  /// The best loss up to each of these iterations. The last is the trial's own last.
  std::vector<std::int64_t> iterations;
  std::vector<double> losses;
  Ending ending = Ending::completed;
};

/// Something that happened, for people to read.
struct Note {
  enum class Kind { trial, worker, loss, restore, warning, failure };

  double at = 0;
  Kind kind = Kind::trial;
  std::optional<TrialId> trial;
  std::string worker;
  std::string text;
};

}  // namespace ratchet::core
