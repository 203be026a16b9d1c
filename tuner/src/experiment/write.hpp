#pragma once

#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

// Parts of an experiment file, each value on one line.
namespace ratchet::experiment {

struct Setting {
  std::string key;
  std::string value;  ///< YAML
};

/// The comment with which `to_yaml` records the parts that no file can hold; empty if there are none.
std::string own_parts_line(const Experiment& experiment);

std::string yaml_of(const std::string& text);
std::string yaml_of(const Parameter& parameter);
std::vector<Setting> settings_of(const SearchOptions& options);
std::vector<Setting> settings_of(const SchedulerOptions& options);

}  // namespace ratchet::experiment
