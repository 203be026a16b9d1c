#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/records.hpp"

namespace ratchet::report {

/// Groups failed trials by cause. Errors that differ only in their numbers have one cause.
class Failures {
 public:
  struct Group {
    std::string cause;  ///< one printable line, in the words of its first trial
    std::vector<std::int64_t> trials;
  };

  /// Takes a trial that has failed, and returns its group's cause.
  const std::string& add(const core::TrialRecord& trial);
  /// The largest first.
  std::vector<Group> groups() const;

 private:
  std::map<std::string, Group> by_pattern_;
};

}  // namespace ratchet::report
