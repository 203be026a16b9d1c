// The numerical parts behind `bayes`.

#include <cmath>
#include <numbers>

#include "gp/fit.hpp"
#include "gp/improvement.hpp"
#include "gp/lanes.hpp"
#include "gp/process.hpp"
#include "gp/triangles.hpp"
#include "gp/warp.hpp"
#include "helpers.hpp"
#include "model/gittins.hpp"
#include "state/random.hpp"

namespace ratchet::test {
namespace {

using namespace search;
using namespace search::gp;

/// Twenty trials in three features, the last a category, with losses at one or at three lags.
struct Example {
  Sites sites;
  std::vector<double> losses;
  VectorXd hyperparameters;

  explicit Example(Index levels) {
    Random random(0, Stream::random, 0);
    sites.lags = {0, 1, 2.5};
    sites.lags.resize(levels);
    sites.features.resize(20 * levels, 3);
    for (Index trial = 0; trial < 20; ++trial) {
      const Eigen::RowVector3d x{random.uniform(), random.uniform(), static_cast<double>(trial % 3)};
      for (Index level = 0; level < levels; ++level) {
        sites.features.row(trial * levels + level) = x;
        sites.trials.push_back(trial);
        sites.levels.push_back(level);
        losses.push_back(std::exp(2 * std::sin(6 * x[0])) + sites.lags[level] + 0.01 * random.normal());
      }
    }
    hyperparameters = prior_mode(sites);
    hyperparameters[kNoise] = -3;
    for (double& value : hyperparameters) value += 0.3 * random.normal();
  }

  Process process() const {
    return {Kernel(hyperparameters), sites, VectorXd::Map(losses.data(), sites.size())};
  }
};

/// Compares the first `count` derivatives with central differences.
void check_gradient(const auto& function, const VectorXd& x, const VectorXd& gradient, Index count) {
  constexpr double kStep = 1e-5;
  for (Index i = 0; i < count; ++i) {
    const VectorXd step = kStep * VectorXd::Unit(x.size(), i);
    INFO("derivative " << i);
    CHECK(gradient[i] ==
          Approx((function(x + step) - function(x - step)) / (2 * kStep)).epsilon(1e-4).margin(1e-5));
  }
}

/// The mean of a function of a standard normal variable, by the midpoint rule.
double integrate(const auto& function) {
  constexpr double kStep = 0.01;
  double sum = 0;
  for (int i = -700; i < 700; ++i) {
    const double z = (i + 0.5) * kStep;
    sum += function(z) * std::exp(-z * z / 2) * kStep;
  }
  return sum / std::sqrt(2 * std::numbers::pi);
}

TEST_CASE("the posterior matches a case worked out by Cramer's rule") {
  // Covariance 1 + Matérn-5/2 with lengths 0.5 and 2, plus noise 0.01; scaled by y'K⁻¹y / 3.
  const Sites sites{MatrixXd{{0.1, 0}, {0.5, 1}, {0.9, 0}}, {0, 1, 2}, {0, 0, 0}};
  VectorXd hyperparameters = VectorXd::Zero(kFirstLength + 2);
  hyperparameters[kAdditive] = kNoAdditivePart;
  hyperparameters[kNoise] = std::log(0.01);
  hyperparameters.tail(2) << std::log(0.5), std::log(2);
  const Process process(Kernel(hyperparameters), sites, VectorXd{{1, -0.5, 0.25}});
  const Normal prediction = process.predict(MatrixXd{{0.3, 0}}).at(0);
  CHECK(prediction.mean == Approx(0.5116097870848859).epsilon(1e-7));
  CHECK(prediction.deviation == Approx(0.3586155099148486).epsilon(1e-7));
}

TEST_CASE("a factor and its inverse are right at sizes that fill no whole strip") {
  const Index size = GENERATE(1, 7, 8, 9, 35);
  Random random(0, Stream::random, size);
  const MatrixXd root = MatrixXd::NullaryExpr(size, size, [&] { return random.normal(); });
  const MatrixXd matrix = root * root.transpose() + MatrixXd::Identity(size, size);
  const MatrixXd factor = cholesky(matrix.triangularView<Eigen::Lower>());
  CHECK((factor * factor.transpose()).isApprox(matrix));
  const MatrixXd inverse = inverse_from(factor).selfadjointView<Eigen::Lower>();
  CHECK((inverse * matrix).isIdentity(1e-10));
  CHECK(whitened_squares(factor, root).isApprox((root.transpose() * inverse * root).diagonal().array()));
}

TEST_CASE("every width of vector gives the same bits") {
  Example example(3);
  example.sites.is_rough = true;
  const auto numbers_with = [&](int lanes) {
    most_lanes = lanes;
    const VectorXd fitted = fit(example.sites, standardise(example.losses), prior_mode(example.sites));
    std::vector<double> numbers(fitted.begin(), fitted.end());
    for (const Normal& prediction : example.process().predict(example.sites.features))
      numbers.insert(numbers.end(), {prediction.mean, prediction.deviation});
    return numbers;
  };
  const std::vector<double> narrowest = numbers_with(2);
  CHECK(numbers_with(4) == narrowest);
  CHECK(numbers_with(8) == narrowest);
}

TEST_CASE("the misfit's gradient matches its differences") {
  Example example(GENERATE(1, 3));
  example.hyperparameters[kAdditive] = GENERATE(kNoAdditivePart - 0.5, 0.7);
  const ArrayXd losses = standardise(example.losses);
  VectorXd gradient;
  const auto value = [&](const VectorXd& at) { return misfit(example.sites, losses, at, gradient); };
  value(example.hyperparameters);
  check_gradient(value, example.hyperparameters, VectorXd(gradient), gradient.size());
}

TEST_CASE("a prediction's slopes match its differences") {
  Process process = Example(GENERATE(1, 3)).process();
  process.assume(VectorXd{{0.5, 0.5, 1}});
  const VectorXd x{{0.35, 0.6, 1}};
  const auto at = [&](const VectorXd& point) { return process.predict(point.transpose()).at(0); };
  const Sloped sloped = process.predict_with_slopes(x);
  CHECK(sloped.value.deviation == Approx(at(x).deviation));
  check_gradient([&](const VectorXd& point) { return at(point).mean; }, x, sloped.mean_by, 2);
  check_gradient([&](const VectorXd& point) { return at(point).deviation; }, x, sloped.deviation_by, 2);
}

TEST_CASE("log improvement matches its integral and its differences, far into the tail") {
  const double expected = integrate([](double z) { return std::max(0.0, 0.2 - (1 + 0.5 * z)); });
  CHECK(log_improvement(1, 0.5, 0.2).value == Approx(std::log(expected)).epsilon(1e-4));
  const double mean = GENERATE(-3.0, 0.0, 4.0, 24.9, 25.1, 300.0);
  const LogImprovement gain = log_improvement(mean, 1, 0);
  check_gradient([](const VectorXd& at) { return log_improvement(at[0], at[1], 0).value; },
                 VectorXd{{mean, 1.0}}, VectorXd{{gain.by_mean, gain.by_deviation}}, 2);
  CHECK(log_improvement(25 - 1e-9, 1, 0).value ==
        Approx(log_improvement(25 + 1e-9, 1, 0).value).epsilon(1e-8));
}

TEST_CASE("a fit finds which feature matters") {
  const Example example(1);
  const VectorXd fitted = fit(example.sites, standardise(example.losses), prior_mode(example.sites));
  CHECK(fitted[kFirstLength + 1] > fitted[kFirstLength] + 1);
  CHECK(fitted[kFirstLength + 2] > fitted[kFirstLength] + 1);
}

TEST_CASE("assuming a loss removes the doubt there and moves no mean") {
  Process process = Example(3).process();
  const MatrixXd points{{0.95, 0.05, 0}, {0.2, 0.4, 1}};
  const auto before = process.predict(points);
  process.assume(points.row(0));
  const auto after = process.predict(points);
  CHECK(after[0].deviation < before[0].deviation / 100);
  CHECK(after[0].mean == Approx(before[0].mean));
  CHECK(after[1].mean == Approx(before[1].mean));
}

TEST_CASE("the surprises of a trial's rungs add up to the doubt about its final loss") {
  const Process process = Example(3).process();
  const VectorXd x{{0.95, 0.05, 0}};
  const Outlook staged = process.outlook(x, 99, std::vector{2.5, 1.0, 0.0});
  const Outlook whole = process.outlook(x, 99, std::vector{0.0});
  CHECK(staged.mean == Approx(process.mean(x)));
  CHECK(std::hypot(staged.surprises[0], staged.surprises[1], staged.surprises[2]) ==
        Approx(whole.surprises[0]));
}

TEST_CASE("a warp keeps the order of losses, however wild") {
  const std::vector<double> losses{-1e308, -1, 0, 1e300, 1e308, kInfinity};
  const ArrayXd standard =
      GENERATE(true, false) ? standardise(losses) : standardise({0.1, 0.2, 0.3, 5, 2e19, kInfinity});
  const VectorXd values = warp(standard, 0).values;
  CHECK(values.allFinite());
  CHECK(std::ranges::is_sorted(values));
  CHECK(values[5] > values[4]);
  CHECK(values[5] - values[0] < 20 * (values[2] - values[0]));
}

TEST_CASE("at the Gittins margin the first stage just pays") {
  const double cost = GENERATE(0.001, 0.05, 2.0);
  const double one = gittins_margin(std::vector<Stage>{{cost, 0.5}});
  CHECK(integrate([&](double z) { return std::max(0.0, one + 0.5 * z); }) == Approx(cost).epsilon(0.01));

  const double two = gittins_margin(std::vector<Stage>{{cost, 0.5}, {3 * cost, 0.3}});
  const auto second = [&](double margin) {
    return std::exp(log_improvement(0, 0.3, margin).value) - 3 * cost;
  };
  CHECK(integrate([&](double z) { return std::max(0.0, second(two + 0.5 * z)); }) ==
        Approx(cost).epsilon(0.05));

  CHECK(gittins_margin(std::vector<Stage>{{cost, 0}, {cost, 0}, {cost, 0}}) ==
        Approx(3 * cost).epsilon(0.01));
}

}  // namespace
}  // namespace ratchet::test
