#pragma once

#include <optional>
#include <set>
#include <utility>

#include <ratchet/trial_observer.hpp>

#include "messages/ids.hpp"

namespace ratchet::core {

/// The trials that are to be reviewed although no event of their own will come.
class Agenda {
 public:
  /// Another trial's transition has changed these.
  void add(std::set<TrialId> trials) { at_once_.merge(trials); }
  void add_for_budget(TrialId trial) { for_budget_.insert(trial); }
  void add_at(Seconds time, TrialId trial) { timed_.emplace(time, trial); }

  std::optional<TrialId> take_due(Seconds now, bool has_budget) {
    if (!at_once_.empty()) return at_once_.extract(at_once_.begin()).value();
    if (has_budget && !for_budget_.empty()) return for_budget_.extract(for_budget_.begin()).value();
    if (next_at() <= now) return timed_.extract(timed_.begin()).value().second;
    return std::nullopt;
  }

  Seconds next_at() const { return timed_.empty() ? kForever : timed_.begin()->first; }

 private:
  std::set<TrialId> at_once_;
  std::set<TrialId> for_budget_;
  std::set<std::pair<Seconds, TrialId>> timed_;
};

}  // namespace ratchet::core
