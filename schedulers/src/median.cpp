#include <algorithm>
#include <map>

#include "cutoff.hpp"
#include "schedulers.hpp"
#include "standing.hpp"
#include "state/snapshot.hpp"

namespace ratchet::schedulers {
namespace {

/// Stops a trial whose best loss so far is above the median loss that earlier trials had at that iteration.
class Median final : public Scheduler {
 public:
  explicit Median(const SchedulerOptions& options)
      : grace_period_(options.grace_period), min_samples_(options.min_samples_required) {}

  std::int64_t next_decision(TrialId /*trial*/, std::int64_t iteration) const override {
    return std::max(iteration + 1, grace_period_);
  }

  Decision on_report(const Report& report) override {
    if (report.iteration < grace_period_) return {};
    Standing& standing = standings_[report.trial];
    if (standing.passed && report.iteration > standing.iteration) {
      Cutoff& median = medians_[report.iteration];
      standing.iteration = report.iteration;
      standing.passed = std::ssize(median) < min_samples_ ||
                        !median.beats(report.best_loss, report.best_criteria) ||
                        (!report.criteria.empty() && !median.beats(report.loss, report.criteria));
      median.add(report.trial, report.loss, report.criteria);
    }
    const bool passed = standing.passed || report.iteration < standing.iteration;
    return {passed ? Decision::Action::proceed : Decision::Action::stop};
  }

  void on_end(const Outcome& outcome) override {
    if (outcome.criteria.empty()) return;
    for (auto& [iteration, median] : medians_) median.on_end(outcome);
  }

  bool pauses() const override { return false; }

  void on_overruled(TrialId trial, Decision::Action /*answer*/) override { standings_[trial].passed = true; }

  std::string save() const override { return search::save_snapshot(label(), standings_, medians_); }
  void load(std::string_view snapshot) override {
    search::load_snapshot(snapshot, label(), standings_, medians_);
  }

 private:
  std::string label() const { return search::snapshot_label("median", 2, grace_period_, min_samples_); }

  std::int64_t grace_period_;
  std::int64_t min_samples_;
  std::map<TrialId, Standing> standings_;
  std::map<std::int64_t, Cutoff> medians_;  ///< by iteration
};

}  // namespace

std::unique_ptr<Scheduler> make_median(const SchedulerOptions& options) {
  return std::make_unique<Median>(options);
}

}  // namespace ratchet::schedulers
