#include <ratchet/repeats.hpp>

#include <algorithm>
#include <cmath>

#include "model/contenders.hpp"

namespace ratchet {
namespace {

/// Of a budget, the last part goes to repeats.
constexpr double kEndShare = 0.3;
/// Before that, there are so many for each completed config.
constexpr double kEarlyShare = 0.125;
/// A config that is new so late could not prove itself.
constexpr double kLastRuns = 3;

}  // namespace

struct Repeats::Weighing {
  std::vector<search::Contender> contenders;  ///< the best first
  search::Telling most_telling;
};

void Repeats::on_start(TrialId trial, std::optional<TrialId> repeat_of) {
  const auto known = firsts_.find(repeat_of.value_or(trial));
  TrialId first = known != firsts_.end() ? known->second : trial;
  if (known == firsts_.end() && repeat_of) first = stand_ins_.try_emplace(*repeat_of, trial).first->second;
  first = firsts_.try_emplace(trial, first).first->second;
  configs_[first][trial].reset();
  update(first);
}

void Repeats::on_end(const Outcome& outcome) {
  const TrialId first = firsts_.at(outcome.trial);
  configs_[first][outcome.trial] = outcome;
  update(first);
}

void Repeats::update(TrialId first) {
  weighing_.reset();
  const Runs& runs = configs_.at(first);
  const std::optional<Outcome>& outcome = runs.at(first);
  const bool deserves = outcome ? outcome->ending == Ending::completed : is_eager_;
  if (deserves && std::ssize(runs) < times_.value_or(0)) {
    owed_.insert(first);
  } else {
    owed_.erase(first);
  }
}

const Repeats::Weighing& Repeats::weighing() const {
  if (weighing_) return *weighing_;
  Weighing weighing;
  for (const auto& [first, runs] : configs_) {
    if (std::optional<search::Contender> contender = search::contender_of(runs)) {
      Evidence& evidence = contender->evidence;
      evidence.is_open = evidence.is_open || owed_.contains(first);
      evidence.is_in_doubt = evidence.is_in_doubt || std::ssize(evidence.runs) < times_.value_or(0);
      weighing.contenders.push_back(std::move(*contender));
    }
  }
  search::weigh(weighing.contenders, !times_);
  weighing.most_telling = search::most_telling(weighing.contenders);
  return *(weighing_ = std::make_shared<const Weighing>(std::move(weighing)));
}

// Most repeats come at the end, when it is known which configs are the rivals. A few come earlier, so that
// the searcher learns of the noise and an interrupted experiment has some evidence.
std::optional<TrialId> Repeats::next(const Room& room) const {
  if (times_) return owed_.empty() ? std::nullopt : std::optional(*owed_.begin());
  const auto configs = static_cast<double>(configs_.size());
  const double repeats = static_cast<double>(firsts_.size()) - configs;
  if (room.runs_left < 1 || (room.runs_in_all == kUnlimited && repeats + 1 > configs / 2))
    return std::nullopt;
  const bool is_ending = !room.has_new_configs ||
                         (room.runs_in_all < kUnlimited && room.runs_left <= kEndShare * room.runs_in_all);
  const auto completed = static_cast<double>(weighing().contenders.size());
  if (!is_ending && repeats + 1 > kEarlyShare * completed) return std::nullopt;
  const auto [first, beats_new_config] = weighing().most_telling;
  return beats_new_config || !room.has_new_configs || room.runs_left <= kLastRuns ? first : std::nullopt;
}

std::vector<Evidence> Repeats::ranking() const {
  std::vector<Evidence> ranking;
  for (const search::Contender& contender : weighing().contenders) ranking.push_back(contender.evidence);
  return ranking;
}

}  // namespace ratchet
