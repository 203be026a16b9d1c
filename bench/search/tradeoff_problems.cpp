#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <numeric>
#include <random>

#include "functions.hpp"
#include "table.hpp"
#include "tradeoffs.hpp"

namespace ratchet::bench {
namespace {

using Losses = std::vector<double>;

constexpr double kPi = std::numbers::pi;

/// Its rows are random configs, and as many again as `optimum` gives. The limit is met by 15% of the former.
TradeoffProblem sampled(std::string name, Space space, std::function<Losses(const Config&)> losses,
                        const std::function<Config(Config)>& optimum = {}) {
  constexpr std::int64_t kRows = 4000;
  constexpr std::int64_t kOptima = 400;
  TradeoffProblem problem{std::move(name), std::move(space), std::move(losses)};
  const auto sobol = make_searcher({SearchType::sobol}, problem.space, 0);
  const auto config = [&](std::int64_t row) { return sobol->suggest(TrialId{row}).value_or(Config()); };
  Losses seconds;
  for (std::int64_t row = 0; row < kRows; ++row)
    seconds.push_back(problem.rows.emplace_back(problem.losses(config(row))).at(1));
  std::ranges::sort(seconds);
  problem.limit = seconds[kRows * 15 / 100];
  for (std::int64_t row = 0; optimum && row < kOptima; ++row)
    problem.rows.push_back(problem.losses(optimum(config(row))));
  return problem;
}

/// A function of six numbers in 0..1, whose front has all but the first `free` of them at `best`.
TradeoffProblem cube(std::string name, int free, double best, Losses (*function)(const Losses&)) {
  constexpr int kSize = 6;
  Space space;
  for (int i = 0; i < kSize; ++i) space.parameters.push_back({"x" + std::to_string(i), Float{}});
  const auto losses = [function](const Config& config) {
    Losses x;
    for (const auto& [key, value] : config) x.push_back(config.get<double>(key));
    return function(x);
  };
  TradeoffProblem problem = sampled(std::move(name), space, losses, [=](Config config) {
    for (int i = free; i < kSize; ++i) config.set("x" + std::to_string(i), best);
    return config;
  });
  problem.reference.assign(problem.rows.front().size(), 1.1);
  return problem;
}

template <int Number>
Losses zdt(const Losses& x) {
  const double g = 1 + 9 * std::reduce(x.begin() + 1, x.end()) / static_cast<double>(x.size() - 1);
  const double ratio = x[0] / g;
  const double waves = Number == 3 ? ratio * std::sin(10 * kPi * x[0]) : 0;
  return {x[0], g * (1 - (Number == 2 ? ratio * ratio : std::sqrt(ratio)) - waves)};
}

template <std::size_t Objectives>
Losses dtlz2(const Losses& x) {
  double radius = 1;
  for (std::size_t i = Objectives - 1; i < x.size(); ++i) radius += (x[i] - 0.5) * (x[i] - 0.5);
  Losses losses;
  for (std::size_t i = 0; i + 1 < Objectives; ++i) {
    losses.push_back(radius * std::sin(x[i] * kPi / 2));
    radius *= std::cos(x[i] * kPi / 2);
  }
  losses.push_back(radius);
  return losses;
}

/// The noise is `share` of the way from the optimum to the median.
TradeoffProblem noisy(const Function& function, double share) {
  constexpr std::size_t kDraws = 50;
  const auto runs = [&](double deviation) {
    std::mt19937_64 dice(0);
    Losses noise;
    while (noise.size() < kDraws) {
      noise.push_back(deviation * std::normal_distribution()(dice));
      noise.push_back(-noise.back());
    }
    return [noise, value = function.value](const Config& config) {
      Losses losses = noise;
      for (const double exact = value(config); double& loss : losses) loss += exact;
      return losses;
    };
  };
  std::vector<Losses> exact = sampled("", function.space, runs(0)).rows;
  std::ranges::sort(exact);
  TradeoffProblem problem = sampled("noisy-" + function.name, function.space,
                                    runs(share * (exact[exact.size() / 2][0] - function.optimum)));
  problem.rows.push_back({function.optimum});
  problem.is_noisy = true;
  return problem;
}

}  // namespace

std::vector<TradeoffProblem> synthetic_problems() {
  std::vector<TradeoffProblem> problems{cube("zdt1", 1, 0, zdt<1>), cube("zdt2", 1, 0, zdt<2>),
                                        cube("zdt3", 1, 0, zdt<3>), cube("dtlz2", 1, 0.5, dtlz2<2>),
                                        cube("dtlz2-three", 2, 0.5, dtlz2<3>)};
  for (const Function& function : shared_functions()) problems.push_back(noisy(function, 0.15));
  return problems;
}

std::vector<TradeoffProblem> recorded_problems(const std::filesystem::path& folder) {
  std::vector<TradeoffProblem> problems;
  for (const std::filesystem::path& file : tables_in(folder)) {
    const auto table = std::make_shared<ResultTable>(file);
    problems.push_back({file.stem(), table->space(),
                        [table](const Config& config) { return table->losses()[table->nearest(config)]; },
                        table->losses(), table->limit(), table->is_noisy()});
  }
  return problems;
}

}  // namespace ratchet::bench
