#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ratchet/metrics.hpp>

namespace ratchet::script {

inline constexpr std::string_view kIterationName = "training_iteration";

/// One iteration of a script.
struct Report {
  Metrics metrics;
  std::optional<std::int64_t> iteration;  ///< if the script gives the number itself

  /// Takes `training_iteration` out of the metrics. Throws std::invalid_argument unless that is a whole
  /// number from 1 on, or if another name is one that Ratchet adds.
  static Report from(const Metrics& reported);
};

/// None if it is a regular expression with one group at most.
std::optional<std::string> problem_with_pattern(const std::string& pattern);

/// Finds results in the output of a script that cannot be edited.
class OutputReader {
 public:
  /// Each match of `objective`'s pattern ends an iteration, with the other metrics as they were last matched
  /// in it.
  OutputReader(const std::map<std::string, std::string>& patterns, std::string objective);
  ~OutputReader();

  struct Findings {
    std::vector<Report> reports;
    std::vector<std::string> problems;  ///< matches that were left out
  };

  /// Lines end with a line feed or a carriage return. Only the first 64 KiB of one are searched.
  Findings read(std::string_view bytes);

 private:
  struct Pattern;

  void read_line(std::string_view line, Findings& findings);

  std::vector<Pattern> patterns_;  ///< the objective's is last
  std::string objective_;
  std::string line_;
  Metrics gathered_;
};

}  // namespace ratchet::script
