#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include <ratchet/scheduler.hpp>

#include "support/catch.hpp"

namespace ratchet::test {

using Action = Decision::Action;

inline Space rate_space() { return {{{"rate", Float{0, 1}}, {"kind", Choice{{"a", "b"}}}}}; }

/// Drives a scheduler as a head does. A step lowers a trial's loss by its `rate`, and rates look random.
struct Cluster {
  struct Trial {
    Config config;
    std::vector<double> losses;
    bool paused = false;
  };

  SchedulerOptions options;
  int samples = 20;
  std::size_t workers = 3;
  bool restores = false;    ///< into a fresh scheduler, before every call
  bool rolls_back = false;  ///< every trial, just after each of its reports
  std::vector<Trial> trials;
  std::vector<std::string> transcript;

  void run() {
    scheduler_ = make_scheduler(options, rate_space(), 1);
    for (int tick = 0; fill(); ++tick) {
      REQUIRE(tick < 100'000);
      std::erase_if(running_, [&](TrialId trial) { return !step(trial); });
    }
  }

  /// The lowest loss among the trials that reached `max_t`.
  double best_final() const {
    double best = std::numeric_limits<double>::infinity();
    for (const Trial& trial : trials) {
      if (std::ssize(trial.losses) == options.max_t) best = std::min(best, trial.losses.back());
    }
    return best;
  }

  // The rest is its own.
  Scheduler& scheduler() {
    if (restores) {
      const std::string snapshot = scheduler_->save();
      scheduler_ = make_scheduler(options, rate_space(), 1);
      scheduler_->load(snapshot);
    }
    return *scheduler_;
  }

  Trial& at(TrialId trial) { return trials.at(static_cast<std::size_t>(trial)); }

  TrialId add(Trial trial) {
    const TrialId id{std::ssize(trials)};
    scheduler().on_start(id, trial.config);
    trials.push_back(std::move(trial));
    return id;
  }

  bool fill() {
    for (const Replacement& replacement : scheduler().paused_to_replace(drawn_ == samples)) {
      REQUIRE(std::exchange(at(replacement.trial).paused, false));
      REQUIRE(at(replacement.parent).paused);
      transcript.push_back(std::to_string(static_cast<int>(replacement.trial)) +
                           replacement.config.to_json());
      scheduler().on_end({replacement.trial, Ending::early_stopped});
      clones_.push_back({Action::clone, replacement.parent, replacement.config});
    }
    for (const Decision& decision : std::exchange(clones_, {})) {
      // The parent's last step may have ended it; its checkpoint is then the one before.
      auto losses = at(decision.parent).losses;
      if (std::ssize(losses) == options.max_t) losses.pop_back();
      running_.push_back(add({decision.config, losses}));
      scheduler().on_clone(running_.back(), decision.parent, std::ssize(losses));
    }
    while (running_.size() < workers) {
      auto paused = scheduler().paused_to_resume();
      if (!paused && drawn_ < samples) {
        running_.push_back(add({{{"rate", (++drawn_ * 37 % 101) / 101.0}, {"kind", "a"}}}));
        continue;
      }
      if (!paused) paused = scheduler().paused_to_finish();
      if (!paused) break;
      REQUIRE(std::exchange(at(*paused).paused, false));
      scheduler().on_resume(*paused);
      running_.push_back(*paused);
    }
    return !running_.empty() || (!scheduler().paused_to_replace(true).empty() && fill());
  }

  bool step(TrialId id) {
    auto& losses = at(id).losses;
    const std::int64_t point = scheduler().next_decision(id, std::ssize(losses));
    losses.push_back((losses.empty() ? 0 : losses.back()) - at(id).config.get<double>("rate"));
    const Report report{id, std::ssize(losses), losses.back(), losses.back()};
    if (report.iteration == options.max_t) {
      scheduler().on_end({id, Ending::completed, report.iteration, report.loss});
      return false;
    }
    if (report.iteration < point) return true;
    const Decision decision = scheduler().on_report(report);
    if (rolls_back) CHECK(again(report) == decision);
    transcript.push_back(std::to_string(static_cast<int>(id)) + "@" + std::to_string(report.iteration) + " " +
                         std::to_string(static_cast<int>(decision.action)) + decision.config.to_json());
    if (decision.action == Action::proceed) return true;
    if (decision.action == Action::clone) clones_.push_back(decision);
    at(id).paused = decision.action == Action::pause;
    if (at(id).paused) {
      scheduler().on_pause(id);
    } else {
      scheduler().on_end({id, Ending::early_stopped, report.iteration, report.loss});
    }
    return false;
  }

  /// Trains again from the start up to the report, with far worse losses. Returns the last decision.
  Decision again(const Report& report) {
    scheduler().on_rollback(report.trial, 0);
    Decision decision;
    for (std::int64_t iteration = 0; iteration < report.iteration;) {
      REQUIRE(decision.action == Action::proceed);
      iteration = std::max(iteration + 1, scheduler().next_decision(report.trial, iteration));
      REQUIRE(iteration <= report.iteration);
      // A population is compared by the weights that it has, so there the newer loss counts.
      const double loss = options.type == SchedulerType::pbt ? report.loss : 1e9;
      decision = scheduler().on_report({report.trial, iteration, loss, loss});
    }
    return decision;
  }

  std::unique_ptr<Scheduler> scheduler_;
  std::vector<TrialId> running_;
  std::vector<Decision> clones_;
  int drawn_ = 0;
};

}  // namespace ratchet::test
