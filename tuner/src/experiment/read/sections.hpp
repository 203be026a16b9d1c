#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <ratchet/experiment.hpp>

#include "experiment/document/field.hpp"

// Each reader reports the mistakes in its section and returns what is sound, so that the other sections can
// still be checked, and one mistake is reported once.
namespace ratchet::experiment {

using document::Field;
using document::Hint;

struct SpaceAsRead {
  /// Has no problems, because it lacks whatever had one.
  Space sound;
  /// Of all that was declared.
  std::vector<std::string> names;

  /// Reports each key of a mapping that is no parameter's name. Returns the values for sound parameters.
  std::vector<Field> parameters_in(const Field& field, std::string_view example) const;
  /// A value for the parameter called `name`: `yes` is text, unless the parameter is a boolean.
  std::optional<Value> value_for(std::string_view name, const Field& field) const;
};

SpaceAsRead read_space(const Field& field);
SearchOptions read_search(const Field& field, const SpaceAsRead& space);
/// Needs the experiment's `stop` and `num_samples`.
SchedulerOptions read_scheduler(const Field& field, const Experiment& experiment);

/// Needs the experiment's `metric` and `mode`.
std::vector<Experiment::Stop> read_stop(const Field& field, const Experiment& experiment);
Experiment::Budget read_budget(const Field& field);
Experiment::Resources read_resources(const Field& field);
Experiment::Checkpoint read_checkpoint(const Field& field);
/// Needs the experiment's `resources` and `files`. Sets `command` if there is `run`.
void read_job(const Field& root, Experiment& experiment);
/// Adds the relative paths that are imported to `files`.
void read_data(const Field& root, Experiment& experiment);
/// Fills `env` and `secrets`.
void read_env(const Field& field, Experiment& experiment);

/// One text, or a list of them.
std::vector<std::string> read_texts(const Field& field);
std::string read_command(const Field& field);
std::string read_path(const Field& field);
/// A time above 0.
std::optional<Experiment::Duration> read_duration(const Field& field);

}  // namespace ratchet::experiment
