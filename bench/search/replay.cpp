#include "replay.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

namespace ratchet::bench {
namespace {

constexpr std::size_t kWorkers = 4;

class Replay {
 public:
  Replay(const Table& table, const SearchOptions& search, const SchedulerOptions& scheduling,
         std::uint64_t seed, int budget)
      : table_(&table),
        searcher_(make_searcher(search, table.space(), seed)),
        scheduler_(make_scheduler(scheduling, table.space(), seed)),
        used_(table.rows()) {
    scheduler_->on_means({.iterations = static_cast<double>(budget)});
  }

  /// Runs one iteration on a worker, and returns the best loss of its trial; none if it idles.
  std::optional<double> tick(std::optional<TrialId>& worker) {
    if (!worker) worker = next_trial();
    if (!worker) return std::nullopt;
    const TrialId id = *worker;
    worker.reset();
    Trial& trial = trials_[static_cast<std::size_t>(id)];
    const std::vector<double>& curve = table_->curve(trial.row);
    const bool judged = scheduler_->next_decision(id, trial.iteration) <= trial.iteration + 1;
    const double loss = curve[trial.iteration++];
    trial.best = std::min(trial.best, loss);
    if (trial.iteration == std::ssize(curve)) {
      end({id, Ending::completed, trial.iteration, trial.best});
    } else if (!judged || goes_on({id, trial.iteration, loss, trial.best})) {
      worker = id;
    }
    return trial.best;
  }

 private:
  struct Trial {
    std::size_t row = 0;
    std::int64_t iteration = 0;
    double best = std::numeric_limits<double>::infinity();
  };

  std::optional<TrialId> next_trial() {
    if (const auto rungs = scheduler_->rungs(); !rungs.empty()) {
      if (const auto advice = searcher_->advise(rungs)) scheduler_->on_advice(*advice);
    }
    if (const auto paused = scheduler_->paused_to_resume()) {
      searcher_->on_resume(*paused);
      scheduler_->on_resume(*paused);
      return *paused;
    }
    if (scheduler_->trials_wanted() == 0) return std::nullopt;
    const TrialId id{std::ssize(trials_)};
    const std::optional<Config> config = searcher_->suggest(id);
    if (!config) throw std::runtime_error("the space is used up before the budget is");
    searcher_->on_start(id, *config);
    scheduler_->on_start(id, *config);
    trials_.push_back({table_->nearest(*config, used_)});
    used_[trials_.back().row] = true;
    return id;
  }

  bool goes_on(const Report& report) {
    searcher_->on_report(report);
    const Decision::Action action = scheduler_->on_report(report).action;
    if (action == Decision::Action::pause) {
      searcher_->on_pause(report.trial);
      scheduler_->on_pause(report.trial);
    } else if (action != Decision::Action::proceed) {
      end({report.trial, Ending::early_stopped, report.iteration, report.best_loss});
    }
    return action == Decision::Action::proceed;
  }

  void end(const Outcome& outcome) {
    searcher_->on_end(outcome);
    scheduler_->on_end(outcome);
  }

  const Table* table_;
  std::unique_ptr<Searcher> searcher_;
  std::unique_ptr<Scheduler> scheduler_;
  std::vector<bool> used_;
  std::vector<Trial> trials_;
};

}  // namespace

std::vector<double> replay(const Table& table, const SearchOptions& search, SchedulerOptions scheduling,
                           std::uint64_t seed, int budget) {
  scheduling.max_t = std::ssize(table.curve(0));
  Replay run(table, search, scheduling, seed, budget);
  std::array<std::optional<TrialId>, kWorkers> workers;
  std::vector<double> regrets;
  double best = std::numeric_limits<double>::infinity();
  for (std::size_t turn = 0; std::ssize(regrets) < budget; ++turn) {
    const std::optional<double> loss = run.tick(workers.at(turn % kWorkers));
    if (!loss) continue;
    best = std::min(best, *loss);
    regrets.push_back(table.regret(best));
  }
  return regrets;
}

}  // namespace ratchet::bench
