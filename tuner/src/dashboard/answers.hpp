#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "job/redactor.hpp"
#include "json/writer.hpp"
#include "report/picker.hpp"
#include "report/reasons.hpp"
#include "report/stints.hpp"

// What the page asks about an experiment, as JSON. Only the page reads it, so it may change with any release.
// States, reasons, rankings and costs come from report/, as they do for `status` and `best`.
namespace ratchet::dashboard {

/// So many of the best trials have a colour of their own.
inline constexpr std::int64_t kLeaders = 5;

inline std::int64_t number_of(TrialId id) { return static_cast<std::int64_t>(id); }

/// The trial's state, or "diverged" if its objective is no longer finite and it neither runs nor has failed.
std::string_view shown_state(const core::TrialRecord& trial);
/// Whether the result that it is ranked by is.
bool is_outside_limits(const core::TrialRecord& trial, const Objective& objective);

/// These add members to the open object.
void append_members(json::Writer& out, const report::Stint& stint);
void append_members(json::Writer& out, store::Reader& reader, const report::Pick& pick);

/// The settings, the state, the best trials, the causes of failure and the costs.
std::string summary_json(const store::Folder& folder, store::Reader& reader);
/// The objective first. It looks at each trial's last result, and at more of a few trials.
std::vector<std::string> metric_names(store::Reader& reader);

/// What the trials' own pages show. The reader must outlive this object.
class TrialDetails {
 public:
  TrialDetails(const store::Folder& folder, store::Reader& reader)
      : reader_(reader), stints_(folder, reader), reasons_(reader), picker_(reader) {}

  /// Throws InputError if there is no such trial.
  std::string json_of(TrialId id);

 private:
  store::Reader& reader_;
  report::Stints stints_;
  report::Reasons reasons_;
  report::Picker picker_;
};

/// The last `most_bytes` of the trial's log.
std::string log_json(const store::Folder& folder, TrialId id, std::size_t most_bytes,
                     const job::Redactor& redactor = {});

struct Window {
  double from = 0;
  double to = std::numeric_limits<double>::infinity();
};

struct CurveQuery {
  std::vector<TrialId> trials;
  std::vector<std::string> metrics;
  bool is_by_time = false;  ///< The window is in seconds of training, and not in iterations.
  Window window;
  std::size_t most_points = 15'000;  ///< of one metric, in all curves together
};

/// The trials whose curves stand for all: the best, the running ones, and an even sample of the rest.
std::vector<TrialId> shown_trials(store::Reader& reader);
std::string curves_json(store::Reader& reader, const CurveQuery& query);
/// The best value over time, and a sample of the trials' values. Times are on the `TimeAxis`.
std::string progress_json(const store::Folder& folder, store::Reader& reader);

/// The workers' attempts in a window of the `TimeAxis`. Where there are too many to see, neighbours are
/// joined.
std::string timeline_json(const store::Folder& folder, store::Reader& reader, Window window);

/// The front, as `best` has it.
std::string front_json(store::Reader& reader);
/// The best configs, with the value of each of their runs.
std::string repeats_json(store::Reader& reader);

/// What `ratchet workers --json` prints.
std::string workers_json(store::Reader& reader);
/// The trials of each revision, and what the heads have noted about the experiment as a whole.
std::string history_json(store::Reader& reader);

}  // namespace ratchet::dashboard
