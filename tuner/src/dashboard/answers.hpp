#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "job/redactor.hpp"
#include "store/reader.hpp"

// What the page asks about an experiment, as JSON. Only the page reads it, so it may change with any release.
// Times are on the axis of activity.hpp.
namespace ratchet::dashboard {

/// The settings, the state, the best trial and the cost of interruptions.
std::string summary_json(store::Reader& reader);
/// The objective first. It looks at each trial's last result, and at more of a few trials.
std::vector<std::string> metric_names(store::Reader& reader);

/// A short row for every trial.
std::string trials_json(store::Reader& reader);
/// Throws InputError if there is no such trial.
std::string trial_json(store::Reader& reader, TrialId id);
/// The last `most_bytes` of the trial's log.
std::string log_json(const store::Folder& folder, TrialId id, std::size_t most_bytes,
                     const job::Redactor& redactor = {});

/// The trials whose curves stand for all: the best, the running ones, and an even sample of the rest.
std::vector<TrialId> shown_trials(store::Reader& reader);
/// Each curve keeps its ends, and the lowest and highest point of each stretch.
std::string curves_json(store::Reader& reader, const std::vector<TrialId>& trials, const std::string& metric);
/// The best value over time, and a sample of the trials' values.
std::string progress_json(store::Reader& reader);

struct Window {
  double from = 0;
  double to = std::numeric_limits<double>::infinity();
};

/// The workers' attempts in the window. Where there are too many to see, neighbours are joined.
std::string timeline_json(store::Reader& reader, Window window);

inline std::int64_t number_of(TrialId id) { return static_cast<std::int64_t>(id); }

}  // namespace ratchet::dashboard
