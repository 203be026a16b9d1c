// Tunes from inside a program, with a searcher and a scheduler of its own. Kill it and run it again: it goes
// on.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>
#include <numeric>
#include <random>

#include <ratchet/tune.hpp>

namespace {

/// Solves a one-dimensional heat equation by over-relaxation. The best factor is near 1.8.
class Relaxation : public ratchet::Trainable {
 public:
  void setup(const ratchet::Config& config) override { factor_ = config.get<double>("factor"); }

  ratchet::Metrics step() override {
    double residual = 0;
    for (int sweep = 0; sweep < 10; ++sweep) {
      residual = 0;
      for (std::size_t i = 1; i + 1 < heat_.size(); ++i) {
        const double error = (heat_[i - 1] + heat_[i + 1] + 1) / 2 - heat_[i];
        heat_[i] += factor_ * error;
        residual += std::abs(error);
      }
    }
    return {{"residual", residual}};
  }

  void save(const std::filesystem::path& dir) override {
    std::ofstream file(dir / "heat.txt");
    for (const double value : heat_) file << std::setprecision(17) << value << '\n';
    if (!file.flush()) throw std::runtime_error("cannot write heat.txt");
  }

  void load(const std::filesystem::path& dir) override {
    std::ifstream file(dir / "heat.txt");
    for (double& value : heat_) file >> value;
    if (!file) throw std::runtime_error("cannot read heat.txt");
  }

 private:
  double factor_ = 1;
  std::vector<double> heat_ = std::vector<double>(32);
};

/// Looks ever closer around the best config so far. It needs no `save`: after a restart Ratchet repeats every
/// call.
class HillClimber : public ratchet::Searcher {
 public:
  HillClimber(const ratchet::Space& space, std::uint64_t seed)
      : name_(space.parameters.at(0).name),
        range_(std::get<ratchet::Float>(space.parameters.at(0).domain)),
        random_(seed) {}

  std::optional<ratchet::Config> suggest(ratchet::TrialId /*trial*/) override {
    const auto best =
        std::ranges::min_element(tried_, {}, [](const auto& entry) { return entry.second.loss; });
    const double centre = best == tried_.end() ? std::midpoint(range_.low, range_.high) : best->second.value;
    const double reach = (range_.high - range_.low) * std::pow(0.93, tried_.size());
    std::uniform_real_distribution near(std::max(range_.low, centre - reach),
                                        std::min(range_.high, centre + reach));
    return ratchet::Config{{name_, near(random_)}};
  }

  void on_start(ratchet::TrialId trial, const ratchet::Config& config) override {
    tried_[trial].value = config.get<double>(name_);
  }
  void on_end(const ratchet::Outcome& outcome) override { tried_[outcome.trial].loss = outcome.loss; }

 private:
  struct Point {
    double value = 0;
    double loss = std::numeric_limits<double>::infinity();
  };

  std::string name_;
  ratchet::Float range_;
  std::mt19937_64 random_;
  std::map<ratchet::TrialId, Point> tried_;
};

/// Judges each trial once, at iteration 4, and stops it if it is twice as bad as the best was there.
class Hurdle : public ratchet::Scheduler {
 public:
  std::int64_t next_decision(ratchet::TrialId /*trial*/, std::int64_t iteration) const override {
    return iteration < 4 ? 4 : ratchet::kNever;
  }

  // A trial that is killed may come here again, and must then get the same answer.
  ratchet::Decision on_report(const ratchet::Report& report) override {
    using Action = ratchet::Decision::Action;
    best_ = std::min(best_, report.loss);
    const Action action = report.loss > 2 * best_ ? Action::stop : Action::proceed;
    return {decided_.try_emplace(report.trial, action).first->second};
  }

 private:
  double best_ = std::numeric_limits<double>::infinity();
  std::map<ratchet::TrialId, ratchet::Decision::Action> decided_;
};

}  // namespace

int main(int argc, char** argv) {
  ratchet::Experiment experiment;
  experiment.metric = "residual";
  experiment.mode = ratchet::Experiment::Mode::min;
  experiment.num_samples = 60;
  experiment.seed = 1;
  experiment.space.parameters = {{"factor", ratchet::Float{.low = 1, .high = 1.99}}};
  experiment.stop = {{.metric = "training_iteration", .at_least = 10}};
  experiment.own_searcher = [](const ratchet::Space& space, std::uint64_t seed) {
    return std::make_unique<HillClimber>(space, seed);
  };
  experiment.own_scheduler = [](const ratchet::Space& /*space*/, std::uint64_t /*seed*/) {
    return std::make_unique<Hurdle>();
  };

  const ratchet::Results results = ratchet::tune<Relaxation>(argc, argv, experiment, {.workers = 1});

  for (const ratchet::Results::Trial& trial : results.trials())
    std::cout << trial.config.to_json() << " ran " << trial.iteration << " iterations\n";
  const ratchet::Results::Best best = results.best();
  std::cout << "The best factor is " << best.config.get<double>("factor") << ", with a residual of "
            << best.value << '\n';
}
