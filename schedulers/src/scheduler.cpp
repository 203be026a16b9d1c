#include <ratchet/scheduler.hpp>

#include <cmath>

#include "schedulers.hpp"
#include "space/problems.hpp"
#include "state/snapshot.hpp"

namespace ratchet {
namespace {

class Fifo final : public Scheduler {
 public:
  std::int64_t next_decision(TrialId /*trial*/, std::int64_t /*iteration*/) const override { return kNever; }
  Decision on_report(const Report& /*report*/) override { return {}; }
  bool pauses() const override { return false; }
  bool judges() const override { return false; }
  std::string save() const override { return search::snapshot_label("fifo", 1); }
  void load(std::string_view snapshot) override { search::load_snapshot(snapshot, save()); }
};

}  // namespace

bool SchedulerOptions::pauses() const {
  return type == SchedulerType::pbt || (type == SchedulerType::asha && variant == AshaVariant::promote);
}

std::vector<Problem> SchedulerOptions::problems() const {
  std::vector<Problem> found;
  const auto require = [&](bool holds, const char* field, auto value, const std::string& rule) {
    if (holds) return;
    const std::string text = std::is_integral_v<decltype(value)> ? std::to_string(value)
                                                                 : search::shown(static_cast<double>(value));
    found.push_back({{field}, "is " + text + ", but must be " + rule});
  };
  require(grace_period >= 1, "grace_period", grace_period, "1 or more");
  require(reduction_factor >= 1.1 && std::isfinite(reduction_factor), "reduction_factor", reduction_factor,
          "1.1 or more; 2 to 4 is usual");
  require(brackets >= 1 && brackets <= 64, "brackets", brackets, "from 1 to 64");
  require(min_samples_required >= 1, "min_samples_required", min_samples_required, "1 or more");
  require(perturbation_interval >= 1, "perturbation_interval", perturbation_interval, "1 or more");
  require(quantile_fraction > 0 && quantile_fraction <= 0.5, "quantile_fraction", quantile_fraction,
          "above 0 and at most 0.5");
  require(resample_probability >= 0 && resample_probability <= 1, "resample_probability",
          resample_probability, "from 0 to 1");
  if (population) require(*population >= 1, "population", *population, "1 or more");
  if (max_t) {
    require(*max_t >= 1, "max_t", *max_t, "1 or more");
    require(*max_t < 1 || grace_period <= *max_t, "grace_period", grace_period,
            "at most the last iteration, which is " + std::to_string(*max_t));
  }
  return found;
}

std::unique_ptr<Scheduler> make_scheduler(const SchedulerOptions& options, const Space& space,
                                          std::uint64_t seed) {
  search::refuse("space", space.problems());
  search::refuse("scheduler", options.problems());
  switch (options.type) {
    case SchedulerType::asha:
      if (options.variant == AshaVariant::promote) return schedulers::make_promoting_asha(options, seed);
      return schedulers::make_stopping_asha(options, seed);
    case SchedulerType::median:
      return schedulers::make_median(options);
    case SchedulerType::pbt:
      return schedulers::make_pbt(options, space, seed);
    case SchedulerType::automatic:
      return schedulers::make_auto(options.max_t);
    case SchedulerType::fifo:
      break;
  }
  return std::make_unique<Fifo>();
}

}  // namespace ratchet
