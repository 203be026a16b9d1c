#include <cmath>
#include <map>

#include "cutoff.hpp"
#include "ladder.hpp"
#include "schedulers.hpp"
#include "state/snapshot.hpp"

namespace ratchet::schedulers {
namespace {

/// A trial goes on from a rung if it is among the best 1/reduction_factor of those that came before it.
class StoppingAsha final : public Scheduler {
 public:
  StoppingAsha(const SchedulerOptions& options, std::uint64_t seed)
      : ladder_(options, seed), reduction_factor_(options.reduction_factor) {}

  std::int64_t next_decision(TrialId trial, std::int64_t iteration) const override {
    const auto found = standings_.find(trial);
    return ladder_.next_decision(trial, found == standings_.end() ? Standing{} : found->second, iteration);
  }

  Decision on_report(const Report& report) override {
    const auto rung = ladder_.rung_of(report);
    if (!rung) return {};
    Standing& standing = standings_[report.trial];
    if (standing.passed && *rung > standing.rung) {
      Cutoff& cutoff =
          rungs_.try_emplace({ladder_.bracket(report.trial), *rung}, reduction_factor_).first->second;
      const bool spared = report.iteration < judge_from_ && std::isfinite(report.loss);
      standing = {*rung, spared || !cutoff.beats(report.loss, report.criteria), report.iteration};
      cutoff.add(report.trial, report.loss, report.criteria);
    }
    return {standing.passed || *rung < standing.rung ? Decision::Action::proceed : Decision::Action::stop};
  }

  void on_end(const Outcome& outcome) override {
    for (auto& [where, cutoff] : rungs_) cutoff.on_end(outcome);
  }

  bool pauses() const override { return false; }

  void on_overruled(TrialId trial, Decision::Action /*answer*/) override { standings_[trial].passed = true; }

  std::vector<std::int64_t> rungs() const override { return ladder_.for_advice(); }
  void on_advice(const Advice& advice) override {
    if (ladder_.takes_advice()) judge_from_ = advice.judge_from;
  }

  std::string save() const override {
    return search::save_snapshot(ladder_.label("asha"), judge_from_, standings_, rungs_);
  }
  void load(std::string_view snapshot) override {
    search::load_snapshot(snapshot, ladder_.label("asha"), judge_from_, standings_, rungs_);
  }

 private:
  Ladder ladder_;
  double reduction_factor_;
  std::int64_t judge_from_ = 0;
  std::map<TrialId, Standing> standings_;
  std::map<std::pair<std::int32_t, std::int32_t>, Cutoff> rungs_;  ///< by bracket and rung
};

}  // namespace

std::unique_ptr<Scheduler> make_stopping_asha(const SchedulerOptions& options, std::uint64_t seed) {
  return std::make_unique<StoppingAsha>(options, seed);
}

}  // namespace ratchet::schedulers
