#include "simulate/replay.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <stdexcept>

#include <fmt/format.h>

#include "experiment/settings.hpp"
#include "simulate/cluster.hpp"
#include "simulate/nearest.hpp"

namespace ratchet::simulate {
namespace {

constexpr Seconds kHour = 3600;
/// Of each worker, with no new iteration anywhere.
constexpr std::int64_t kHopelessPreemptions = 200;
/// On a cloud, it gives up after as long as this many outages, or at most this long.
constexpr double kHopelessOutages = 200;
constexpr Seconds kLongestStall = 30 * 24 * kHour;

class Replay final : Workload, Conditions, Witness {
 public:
  Replay(const Experiment& settings, const std::vector<Curve>& curves, const Fleet& fleet, double origin)
      : settings_(settings),
        curves_(curves),
        fleet_(fleet),
        last_iteration_(core::Rules(settings, {}, {}).plan.stops.iteration),
        nearest_(settings.space, curves),
        luck_(~settings.seed.value_or(0)),
        cluster_(*this, *this, *this, settings.seed.value_or(0), origin) {}

  Replayed run(std::vector<core::Lesson> lessons) {
    cluster_.folder.database.lessons = std::move(lessons);
    Head& head = cluster_.start_head(settings_);
    fleet_.cloud ? run_on_cloud(head, *fleet_.cloud) : run_on_workers();
    replayed_.short_curves = std::ssize(cut_short_);
    replayed_.reused_curves = nearest_.has_reused();
    replayed_.database = std::move(cluster_.folder.database);
    return std::move(replayed_);
  }

 private:
  struct Trial {
    const Curve* curve = nullptr;
    std::int64_t reached = 0;
  };

  void run_on_workers() {
    for (std::int64_t i = 0; i < fleet_.workers; ++i) start_worker();
    while (cluster_.head() != nullptr) cluster_.timeline.advance();
    replayed_.worker_seconds += static_cast<double>(cluster_.workers().size()) * cluster_.timeline.now();
  }

  void run_on_cloud(Head& head, const Cloud::Terms& terms) {
    Cloud& cloud = cloud_.emplace(cluster_, terms, settings_.seed.value_or(0));
    cloud.serve(head);
    const Seconds patience =
        std::min(kLongestStall, kHopelessOutages * std::max(terms.outage, terms.change_over)) +
        (terms.policy.spot_wait < kForever ? terms.policy.spot_wait : 0) +
        settings_.deadline.value_or(Experiment::Duration()).count();
    while (cluster_.head() != nullptr) {
      cluster_.timeline.advance();
      if (cluster_.timeline.now() < advanced_at_ + patience + 10 * (longest_step_ + fleet_.checkpoint))
        continue;
      throw std::runtime_error(
          fmt::format("no trial got any further in {:.0f} hours; raise --spot-availability, add a steady "
                      "worker type, or save more often",
                      patience / kHour));
    }
    cloud.release();
    replayed_.worker_seconds = cloud.worker_seconds();
    replayed_.preemptions = cloud.preemptions();
    replayed_.outages =
        cloud.outages(std::max(cluster_.timeline.now(), terms.horizon < kForever ? terms.horizon : 0));
    cluster_.folder.database.experiment.money = cloud.bill();
  }

  // Curves are given out in the order of the trials, wherever those start.
  void after_commit(const core::Writes& writes) override {
    for (const auto& [id, record] : writes.trials) {
      if (static_cast<std::int64_t>(id) == std::ssize(trials_))
        trials_.push_back({&curves_[nearest_.take(Config::from_json(record.config))]});
    }
  }

  Trial& trial_of(const msg::Start& start) { return trials_.at(static_cast<std::size_t>(start.trial)); }

  Call setup(const msg::Start& start) override { return {start.restore ? fleet_.checkpoint : 0}; }
  Call save(const msg::Start& /*start*/) override { return {fleet_.checkpoint}; }

  Step step(const msg::Start& start, std::int64_t iteration, std::uint64_t /*state*/) override {
    const Curve& curve = *trial_of(start).curve;
    const std::int64_t length = std::ssize(curve.values);
    const auto index =
        static_cast<std::size_t>(std::min(iteration, length) - 1);  // a clone may start past it
    Step step{{curve.seconds.empty() ? fleet_.step : curve.seconds[index]}};
    longest_step_ = std::max(longest_step_, step.call.seconds);
    if (const std::optional<double>& value = curve.values[index]) step.metrics[settings_.metric] = *value;
    if (iteration >= length && iteration < last_iteration_) {
      step.metrics["done"] = 1;
      cut_short_.insert(start.trial);
    }
    return step;
  }

  void on_step(const msg::Start& start, std::int64_t iteration) override {
    Trial& trial = trial_of(start);
    if (iteration <= trial.reached) return;
    trial.reached = iteration;
    fruitless_ = 0;
    advanced_at_ = cluster_.timeline.now();
  }

  void start_worker() {
    const Resources need = core::demand_of(settings_).each;
    msg::Machine machine{.host = "simulated", .resources = need.without(kGpu), .max_trials = 1};
    machine.resources.add_devices(kGpu, devices_for(need.total(kGpu)));
    Worker& worker = cluster_.start_worker(std::move(machine));
    replayed_.worker_seconds -= cluster_.timeline.now();
    if (fleet_.preemptions_per_hour == 0) return;
    cluster_.timeline.after(draw_exponential(luck_, kHour / fleet_.preemptions_per_hour),
                            [this, &worker] { preempt(worker); });
  }

  void preempt(Worker& worker) {
    ++replayed_.preemptions;
    if (++fruitless_ > kHopelessPreemptions * fleet_.workers) {
      throw std::runtime_error(fmt::format(
          "no trial got any further in {} preemptions; lower --preemption-rate, or save more often",
          fruitless_ - 1));
    }
    if (fleet_.notice > 0) worker.notice();
    cluster_.timeline.after(fleet_.notice, [&worker] { worker.kill(true); });
  }

  void on_exit(Worker& worker) override {
    if (cloud_) return cloud_->on_exit(worker);
    replayed_.worker_seconds += cluster_.timeline.now();
    cluster_.timeline.after(fleet_.restart_delay, [this] { start_worker(); });
  }

  const Experiment& settings_;
  const std::vector<Curve>& curves_;
  Fleet fleet_;
  std::int64_t last_iteration_;
  Nearest nearest_;
  core::Tokens luck_;
  Cluster cluster_;
  std::optional<Cloud> cloud_;
  Seconds advanced_at_ = 0;
  Seconds longest_step_ = 0;
  std::vector<Trial> trials_;
  std::set<std::int64_t> cut_short_;
  std::int64_t fruitless_ = 0;
  Replayed replayed_;
};

}  // namespace

Experiment fitted_to(const std::vector<Curve>& curves, Experiment settings) {
  if (!settings.objectives.empty() || !settings.require.empty() || settings.repeats != 1) {
    throw InputError(
        "a recorded curve is one run with one metric, so `objectives`, `require` and `repeats` cannot be "
        "simulated; leave them out, as in --set require=");
  }
  std::int64_t longest = 0;
  for (const Curve& curve : curves) longest = std::max<std::int64_t>(longest, std::ssize(curve.values));
  const std::int64_t last = std::min(longest, core::Rules(settings, {}, {}).plan.stops.iteration);
  std::erase_if(settings.stop,
                [](const Experiment::Stop& stop) { return stop.metric == "training_iteration"; });
  settings.stop.insert(settings.stop.begin(),
                       {"training_iteration", std::nullopt, static_cast<double>(last)});
  settings.scheduler.max_t.reset();
  if (settings.scheduler.grace_period > last) {
    throw InputError(
        fmt::format("scheduler.grace_period is {}, but the longest curve has {} iterations; lower it",
                    settings.scheduler.grace_period, longest));
  }
  return experiment::from_yaml(experiment::to_yaml(settings), settings.name);
}

Replayed replay(const Experiment& settings, const std::vector<Curve>& curves, const Fleet& fleet,
                double origin, std::vector<core::Lesson> lessons) {
  return Replay(settings, curves, fleet, origin).run(std::move(lessons));
}

}  // namespace ratchet::simulate
