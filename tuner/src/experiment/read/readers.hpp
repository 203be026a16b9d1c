#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ratchet/experiment.hpp>

#include "experiment/document/field.hpp"

// The readers that the table of keys names. Each reports the mistakes in its key and keeps what is sound, so
// that the other keys can still be checked, and one mistake is reported once.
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

/// A file that is being read.
struct Draft {
  Field root;
  Experiment experiment;
  SpaceAsRead space;
};

void read_space(const Field& field, Draft& draft);
/// Needs `space`.
void read_first(const Field& field, Draft& draft);
/// Needs `metric` and `mode`.
void read_stop(const Field& field, Draft& draft);
void read_every(const Field& field, Draft& draft);
/// Needs `metric`.
void read_metrics(const Field& field, Draft& draft);
/// Fills `env` and `secrets`.
void read_env(const Field& field, Draft& draft);
/// Also sets `command`.
void read_run(const Field& field, Draft& draft);
/// Needs `files`, to which it adds the relative paths that are imported.
void read_imports(const Field& field, Draft& draft);
void read_mounts(const Field& field, Draft& draft);
void read_exports(const Field& field, Draft& draft);
void read_protection(const Field& field, Draft& draft);

/// Without its conditions, and without a look at its bounds; none if it has a mistake.
std::optional<Parameter> read_parameter(const Field& field);
/// One text, or a list of them.
std::vector<std::string> read_texts(const Field& field);
std::vector<std::string> read_trainable(const Field& field);
std::string read_name(const Field& field);
std::string read_metric(const Field& field);
std::string read_command(const Field& field);
std::string read_path(const Field& field);
std::string read_image(const Field& field);
std::string read_preset(const Field& field);
std::string read_checkpoint_dir(const Field& field);
std::optional<double> read_cost(const Field& field);
std::optional<double> read_cpus(const Field& field);
std::optional<double> read_gpus(const Field& field);
/// A time above 0.
std::optional<Experiment::Duration> read_duration(const Field& field);

/// An experiment's name is also that of a folder.
bool fits_as_name(const std::string& name);
/// The places of `mount`, also of those entries that have a mistake.
std::vector<std::string> mounted_places(const Field& root);

}  // namespace ratchet::experiment
