// Measures the searchers and schedulers alone, and prints CSV. docs/search-benchmarks.md has the figures.

#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>
#include <numeric>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "functions.hpp"
#include "replay.hpp"
#include "tradeoffs.hpp"

namespace ratchet::bench {
namespace {

struct Settings {
  SearchOptions search;
  SchedulerOptions scheduler{.type = SchedulerType::asha, .grace_period = 2, .reduction_factor = 3};
  std::uint64_t first_seed = 0;
  int seeds = 20;
  int budget = 1000;
  int every = 250;
  std::filesystem::path curves;
  std::filesystem::path results;
  Kind kind = Kind::front;
  int objectives = 1;
};

/// Tries a config from `chooser`, and tells `searcher` its value. A second objective is the sum of the
/// squares of the parameters.
double evaluate(Searcher& chooser, Searcher& searcher, const Function& function, std::int64_t number,
                int objectives = 1) {
  const TrialId trial{number};
  const std::optional<Config> config = chooser.suggest(trial);
  if (!config) throw std::runtime_error("the space is used up before the budget is");
  searcher.on_start(trial, *config);
  const double value = function.value(*config);
  std::vector<double> further(objectives - 1);
  for (double& loss : further) {
    for (const auto& [name, unused] : *config) loss += std::pow(config->get<double>(name), 2);
  }
  searcher.on_end({trial, Ending::completed, 1, value, Criteria(further)});
  return value;
}

/// Typical regret is the geometric mean over seeds, where under 0.001 counts as solved.
void measure_functions(const std::vector<Function>& functions, const Settings& settings) {
  fmt::print("function,typical_regret\n");
  double all = 0;
  for (const Function& function : functions) {
    double logs = 0;
    for (int seed = 0; seed < settings.seeds; ++seed) {
      const auto searcher = make_searcher(settings.search, function.space, settings.first_seed + seed);
      double best = std::numeric_limits<double>::infinity();
      for (int trial = 0; trial < function.budget; ++trial)
        best = std::min(best, evaluate(*searcher, *searcher, function, trial));
      logs += std::log(std::max(best - function.optimum, 1e-3)) / settings.seeds;
    }
    fmt::print("{},{:.3g}\n", function.name, std::exp(logs));
    all += logs / static_cast<double>(functions.size());
  }
  fmt::print("geometric_mean,{:.3g}\n", std::exp(all));
}

void measure_curves(const Settings& settings) {
  const auto files = tables_in(settings.curves);
  const auto print_row = [&](const std::string& name, const auto& cell) {
    fmt::print("{}", name);
    for (int spent = settings.every; spent <= settings.budget; spent += settings.every)
      fmt::print(",{:.4g}", cell(spent - 1));
    fmt::print("\n");
  };
  print_row("task", [](int tick) { return tick + 1.0; });
  std::vector<double> logs(settings.budget);
  for (const auto& file : files) {
    const Table table(file);
    std::vector<double> means(settings.budget);
    for (int seed = 0; seed < settings.seeds; ++seed) {
      const auto regrets =
          replay(table, settings.search, settings.scheduler, settings.first_seed + seed, settings.budget);
      for (int tick = 0; tick < settings.budget; ++tick) means[tick] += regrets[tick] / settings.seeds;
    }
    print_row(file.stem().string(), [&](int tick) { return means[tick]; });
    for (int tick = 0; tick < settings.budget; ++tick)
      logs[tick] += std::log(means[tick]) / static_cast<double>(files.size());
  }
  print_row("geometric_mean", [&](int tick) { return std::exp(logs[tick]); });
}

void measure_tradeoffs(const Settings& settings) {
  fmt::print("task,mean_regret\n");
  std::vector<double> means;
  for (const TradeoffProblem& problem :
       settings.results.empty() ? synthetic_problems() : recorded_problems(settings.results)) {
    if (problem.is_noisy != (settings.kind == Kind::noise)) continue;
    double& mean = means.emplace_back();
    for (int seed = 0; seed < settings.seeds; ++seed)
      mean += regret(problem, settings.kind, settings.search, settings.first_seed + seed) / settings.seeds;
    fmt::print("{},{:.3f}\n", problem.name, mean);
  }
  fmt::print("mean,{:.3f}\n", std::reduce(means.begin(), means.end()) / static_cast<double>(means.size()));
}

/// The CPU time of one ask and one tell on Hartmann-6, after random trials. The first round fits the model
/// from scratch, and the mean includes the refits that a median would hide.
void measure_latency(const Settings& settings) {
  constexpr int kRounds = 21;
  const Function function = shared_functions()[1];
  fmt::print("observations,first_ms,median_ms,mean_ms\n");
  for (const int observations : {50, 200, 1000, 10000}) {
    const auto searcher = make_searcher(settings.search, function.space, 0);
    const auto random = make_searcher({SearchType::random}, function.space, 0);
    for (int trial = 0; trial < observations; ++trial)
      evaluate(*random, *searcher, function, trial, settings.objectives);
    const auto round = [&](int trial) {
      const std::clock_t start = std::clock();
      evaluate(*searcher, *searcher, function, trial, settings.objectives);
      return 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    };
    const double first = round(observations);
    std::vector<double> times;
    for (int i = 1; i <= kRounds; ++i) times.push_back(round(observations + i));
    std::ranges::sort(times);
    fmt::print("{},{:.3g},{:.3g},{:.3g}\n", observations, first, times[kRounds / 2],
               std::reduce(times.begin(), times.end()) / kRounds);
  }
}

template <class T>
void add_choice(CLI::App& app, const std::string& flag, T& target, const std::map<std::string, T>& names) {
  app.add_option(flag, target)->transform(CLI::CheckedTransformer(names));
}

int run(int argc, char** argv) {
  Settings settings;
  CLI::App app("Measures Ratchet's searchers and schedulers");
  app.require_subcommand(1)->fallthrough();
  add_choice(app, "--search", settings.search.type,
             {{"bayes", SearchType::bayes},
              {"tpe", SearchType::tpe},
              {"sobol", SearchType::sobol},
              {"random", SearchType::random}});
  app.add_option("--seeds", settings.seeds)->check(CLI::PositiveNumber);
  app.add_option("--first-seed", settings.first_seed);
  app.add_subcommand("functions", "Regret on five test functions")->callback([&] {
    measure_functions(shared_functions(), settings);
  });
  app.add_subcommand("further-functions", "Regret on seven more")->callback([&] {
    measure_functions(further_functions(), settings);
  });
  app.add_subcommand("latency", "Time to suggest")
      ->callback([&] { measure_latency(settings); })
      ->add_option("--objectives", settings.objectives)
      ->check(CLI::Range(1, 2));

  CLI::App& tradeoffs = *app.add_subcommand("tradeoffs", "Mean regret with fronts, limits or noise");
  add_choice(tradeoffs, "kind", settings.kind,
             {{"front", Kind::front}, {"limit", Kind::limit}, {"noise", Kind::noise}});
  tradeoffs.add_option("folder", settings.results, "Of recorded results; by default, test functions")
      ->check(CLI::ExistingDirectory);
  tradeoffs.callback([&] { measure_tradeoffs(settings); });

  CLI::App& curves = *app.add_subcommand("curves", "Mean regret on recorded learning curves");
  curves.add_option("folder", settings.curves)->required()->check(CLI::ExistingDirectory);
  add_choice(curves, "--scheduler", settings.scheduler.type,
             {{"auto", SchedulerType::automatic},
              {"asha", SchedulerType::asha},
              {"median", SchedulerType::median},
              {"fifo", SchedulerType::fifo}});
  add_choice(curves, "--variant", settings.scheduler.variant,
             {{"stop", AshaVariant::stop}, {"promote", AshaVariant::promote}});
  curves.add_flag("!--no-advice", settings.scheduler.advice);
  curves.add_option("--grace-period", settings.scheduler.grace_period);
  curves.add_option("--reduction-factor", settings.scheduler.reduction_factor);
  curves.add_option("--budget", settings.budget, "Iterations in all")->check(CLI::PositiveNumber);
  curves.add_option("--every", settings.every, "Iterations between columns")->check(CLI::PositiveNumber);
  curves.callback([&] { measure_curves(settings); });
  CLI11_PARSE(app, argc, argv);
  return 0;
}

}  // namespace
}  // namespace ratchet::bench

int main(int argc, char** argv) {
  try {
    return ratchet::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputs("\n", stderr);
    return 1;
  }
}
