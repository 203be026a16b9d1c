#pragma once

#include <optional>
#include <vector>

#include <ratchet/repeats.hpp>

namespace ratchet::search {

/// A config that has completed a run.
struct Contender {
  Evidence evidence;
  std::vector<double> losses;  ///< of its runs, the first one's first
  std::size_t started = 0;     ///< runs, however they have ended
  std::size_t pending = 0;
  bool varies = false;  ///< its runs differ in some objective

  // Set by `weigh`: what is believed about the mean of all its possible runs.
  double belief = 0;
  double doubt = 0;  ///< a deviation, as it will be when the pending runs are in
};

/// None unless one of the runs has completed with a finite loss.
std::optional<Contender> contender_of(const std::map<TrialId, std::optional<Outcome>>& runs);

/// Sets the beliefs and `on_front`, and sorts the contenders, the best first. Unless `allows_for_luck`, a
/// belief is the plain mean.
void weigh(std::vector<Contender>& contenders, bool allows_for_luck);

struct Telling {
  std::optional<TrialId> first;
  bool beats_new_config = true;  ///< it is expected to gain more than a run of an untried config
};

/// The one whose further run would tell most about which is best; none if no run would tell enough.
Telling most_telling(const std::vector<Contender>& weighed);

}  // namespace ratchet::search
