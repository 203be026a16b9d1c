#include "report/picker.hpp"

#include <algorithm>

#include "messages/front.hpp"
#include "report/filter.hpp"
#include "report/metrics.hpp"

namespace ratchet::report {
namespace {

bool is_ahead(const Pick& one, const Pick& other) {
  return Ranked<TrialId>{one.score, one.trial} < Ranked<TrialId>{other.score, other.trial};
}

}  // namespace

Picker::Picker(store::Reader& reader, const std::string& where)
    : reader_(reader), objective_(reader.objective()), filter_(std::make_unique<Filter>(reader, where)) {}

Picker::~Picker() = default;

bool Picker::admits(const core::TrialRecord& trial, const Result& result) const {
  return !filter_->is_set() ||
         filter_->passes(reader_.settings().space.with_earlier_values(Config::from_json(trial.config)),
                         metrics_of(result));
}

// A result that a clone has inherited was trained with its ancestor's config, and is forgotten with that
// trial.
std::optional<Pick> Picker::pick_from(const core::TrialRecord& trial, const Result& result,
                                      bool is_filtered) {
  core::TrialRecord origin = origin_of(reader_, trial, result.iteration);
  if ((origin.id != trial.id && origin.forgotten) || (is_filtered && !admits(origin, result)))
    return std::nullopt;
  Pick pick = pick_of(objective_, trial, result);
  pick.config = std::move(origin.config);
  return pick;
}

std::optional<Pick> Picker::of_trial(const core::TrialRecord& trial, Among among, bool is_filtered) {
  std::optional<Pick> best;
  const auto consider = [&](const Result& result) {
    const Score score = Score::of(result);
    if (!score.eligible() || (best && !objective_.supersedes(score, best->score))) return false;
    std::optional<Pick> pick = pick_from(trial, result, is_filtered);
    if (!pick) return false;
    best = std::move(pick);
    return true;
  };
  if (among == Among::saved) {
    for (core::CheckpointRecord& checkpoint : reader_.checkpoints(trial.id)) {
      if (checkpoint.name.part == 0 && consider(checkpoint.progress.last) && best)
        best->checkpoint = std::move(checkpoint);
    }
    // Under `score: last` an earlier checkpoint may stand in, but not for a result that the condition rules
    // out.
    if (best && objective_.by_last && is_filtered && filter_->is_set() && !of_trial(trial, Among::all, true))
      best.reset();
  } else if (((is_filtered && filter_->is_set()) || trial.progress.best_iteration <= trial.inherited) &&
             !objective_.by_last) {
    reader_.for_each_result_of(trial.id, consider);
  } else if (const std::optional<Result> result = ranked_result(reader_, trial)) {
    consider(*result);
  }
  return best;
}

std::optional<Pick> Picker::of_config(const Evidence& evidence, Among among) {
  if (!evidence.criteria.eligible()) return std::nullopt;
  std::optional<Pick> best;
  for (const TrialId id : evidence.runs) {
    std::optional<Pick> run = of_trial(reader_.trial(id).value_or(core::TrialRecord()), among, false);
    if (run && (!best || is_ahead(*run, *best))) best = std::move(run);
  }
  if (!best) return best;
  take_means(reader_, evidence, *best);
  if (!filter_->is_set()) return best;
  Metrics metrics = metrics_of(reader_.result(best->trial, best->iteration).value_or(Result()));
  for (const auto& [name, mean] : best->values) metrics[name] = mean;
  return filter_->passes(Config::from_json(best->config), metrics) ? best : std::nullopt;
}

std::vector<Pick> Picker::leaders(Among among, std::size_t count) {
  std::vector<Pick> picks;
  for (const Evidence& evidence : reader_.evidence()) {
    if (picks.size() == count) break;
    if (std::optional<Pick> pick = of_config(evidence, among)) picks.push_back(std::move(*pick));
  }
  if (!reader_.evidence().empty() || (among == Among::saved && !reader_.has_checkpoints())) return picks;

  // No pick of a trial beats the trial's own score, so the first few trials mostly settle it.
  for (auto limit = static_cast<std::int64_t>(count) + 1;; limit *= 64) {
    picks.clear();
    const std::vector<Ranked<TrialId>> ranking = reader_.ranking(limit);
    for (const auto& [score, id] : ranking) {
      if (picks.size() == count && (objective_.by_last || !score.beats(picks.back().score))) return picks;
      std::optional<Pick> pick = of_trial(reader_.trial(id).value_or(core::TrialRecord()), among);
      if (!pick) continue;
      picks.insert(objective_.by_last ? picks.end() : std::ranges::upper_bound(picks, *pick, is_ahead),
                   std::move(*pick));
      if (picks.size() > count) picks.pop_back();
    }
    if (std::ssize(ranking) < limit) return picks;
  }
}

void Picker::add_model(Pick& pick) {
  for (core::CheckpointRecord& checkpoint : reader_.checkpoints(pick.trial)) {
    if (checkpoint.name == core::CheckpointName{pick.trial, pick.iteration})
      pick.checkpoint = std::move(checkpoint);
  }
}

// Without a condition `on_front` has the answer. A condition may rule out what dominated a config.
std::vector<Pick> Picker::front_of_configs() {
  Front<Pick> front;
  std::vector<Front<Pick>::Entry> entries;
  for (const Evidence& evidence : reader_.evidence()) {
    if (!evidence.on_front && !filter_->is_set()) continue;
    std::optional<Pick> pick = of_config(evidence, Among::saved);
    if (!pick) pick = of_config(evidence, Among::all);
    if (!pick) continue;
    if (filter_->is_set()) {
      front.offer(evidence.criteria.losses(evidence.loss), std::move(*pick));
    } else {
      entries.push_back({evidence.criteria.losses(evidence.loss), std::move(*pick)});
    }
  }
  if (filter_->is_set()) entries = front.entries();
  std::ranges::stable_sort(entries, {}, &Front<Pick>::Entry::losses);
  std::vector<Pick> picks;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (index == 0 || entries[index].losses != entries[index - 1].losses)
      picks.push_back(std::move(entries[index].member));
  }
  return picks;
}

std::vector<Pick> Picker::front() {
  if (!reader_.evidence().empty()) return front_of_configs();
  Front<Pick> front;
  std::optional<bool> is_cut_short;  // The ranking has all trials that are not before any that is.
  const std::vector<Ranked<TrialId>> ranking = reader_.ranking(reader_.trial_count());
  for (const Among among : {Among::saved, Among::all}) {
    for (const auto& [score, id] : ranking) {
      const core::TrialRecord trial = reader_.trial(id).value_or(core::TrialRecord());
      const auto consider = [&, is_short = score.is_cut_short](const Result& result) {
        const Score own = Score::of(result);
        if (!own.eligible() || is_short != is_cut_short.value_or(is_short) || front.covers(own.losses()))
          return;
        std::optional<Pick> pick = pick_from(trial, result, true);
        if (!pick) return;
        is_cut_short = is_short;
        front.offer(own.losses(), std::move(*pick));
      };
      if (objective_.by_last) {
        if (among == Among::saved) consider(ranked_result(reader_, trial).value_or(Result()));
      } else if (among == Among::all) {
        reader_.for_each_result_of(id, consider);
      } else {
        for (const core::CheckpointRecord& checkpoint : reader_.checkpoints(id)) {
          if (checkpoint.name.part == 0) consider(checkpoint.progress.last);
        }
      }
    }
  }
  std::vector<Pick> picks;
  for (const auto& entry : front.entries()) add_model(picks.emplace_back(entry.member));
  std::ranges::sort(picks, is_ahead);
  return picks;
}

std::optional<Pick> Picker::nearest() {
  std::optional<Pick> nearest;
  std::optional<Result> result;
  const std::vector<Evidence>& evidence = reader_.evidence();
  reader_.for_each_trial([&](const core::TrialRecord& trial) {
    if (!trial.may_be_best() || (!evidence.empty() && trial.id != evidence.front().runs.front())) return;
    std::optional<Result> own = ranked_result(reader_, trial);
    const auto distance = [](const Result& of) {
      return distance_from_eligible(of.loss.value_or(kForever), of.criteria);
    };
    if (!own || own->loss == kForever || (result && distance(*result) <= distance(*own))) return;
    nearest = pick_of(objective_, trial, *own);
    result = std::move(own);
  });
  if (nearest && !evidence.empty()) take_means(reader_, evidence.front(), *nearest);
  return nearest;
}

}  // namespace ratchet::report
