#include "functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>

namespace ratchet::bench {
namespace {

using Vector = std::vector<double>;
using std::numbers::pi;

double square(double x) { return x * x; }

Function on_box(std::string name, const std::vector<Float>& ranges, double (*value)(const Vector&),
                double optimum, int budget) {
  Space space;
  for (const Float& range : ranges)
    space.parameters.push_back({"x" + std::to_string(space.parameters.size()), range});
  const auto of_config = [value, space](const Config& config) {
    Vector x;
    for (const Parameter& parameter : space.parameters) x.push_back(config.get<double>(parameter.name));
    return value(x);
  };
  return {std::move(name), space, of_config, optimum, budget};
}

std::vector<Float> cube(std::size_t dimensions, double low, double high) {
  return {dimensions, Float{low, high}};
}

double branin(const Vector& x) {
  return square(x[1] - 5.1 * square(x[0]) / (4 * pi * pi) + 5 * x[0] / pi - 6) +
         10 * (1 - 1 / (8 * pi)) * std::cos(x[0]) + 10;
}

double hartmann6(const Vector& x) {
  struct Well {
    double depth;
    std::array<double, 6> width;
    std::array<double, 6> centre;
  };
  constexpr std::array<Well, 4> kWells{
      {{1.0, {10, 3, 17, 3.5, 1.7, 8}, {1312, 1696, 5569, 124, 8283, 5886}},
       {1.2, {0.05, 10, 17, 0.1, 8, 14}, {2329, 4135, 8307, 3736, 1004, 9991}},
       {3.0, {3, 3.5, 1.7, 10, 17, 8}, {2348, 1451, 3522, 2883, 3047, 6650}},
       {3.2, {17, 8, 0.05, 10, 0.1, 14}, {4047, 8828, 8732, 5743, 1091, 381}}}};
  double sum = 0;
  for (const Well& well : kWells) {
    double distance = 0;
    for (std::size_t i = 0; i < 6; ++i)
      distance += well.width.at(i) * square(x[i] - well.centre.at(i) * 1e-4);
    sum -= well.depth * std::exp(-distance);
  }
  return sum;
}

double rosenbrock(const Vector& x) {
  double sum = 0;
  for (std::size_t i = 0; i + 1 < x.size(); ++i)
    sum += 100 * square(x[i + 1] - square(x[i])) + square(1 - x[i]);
  return sum;
}

double ackley(const Vector& x) {
  double radius = 0;
  double ripple = 0;
  for (const double value : x) {
    radius += square(value) / static_cast<double>(x.size());
    ripple += std::cos(2 * pi * value) / static_cast<double>(x.size());
  }
  return 20 + std::numbers::e - 20 * std::exp(-0.2 * std::sqrt(radius)) - std::exp(ripple);
}

double mixed(const Config& config) {
  static const std::map<std::string, std::pair<double, double>> optimisers{
      {"sgd", {-1.5, 0.05}}, {"adam", {-3.2, 0.0}}, {"rmsprop", {-3.8, 0.1}}};
  const auto [best_rate, floor] = optimisers.at(config.get<std::string>("optimiser"));
  const double miss = std::log10(config.get<double>("lr")) - best_rate;
  return floor + 0.15 * square(miss) + 20 * square(std::max(0.0, miss - 1.5)) +
         0.03 * square(config.get<double>("layers") - 5) +
         0.05 * square(std::log2(config.get<double>("width") / 181)) +
         square(config.get<double>("dropout") - 0.17);
}

double goldstein_price(const Vector& point) {
  const double x = point[0];
  const double y = point[1];
  return (1 + square(x + y + 1) * (19 - 14 * x + 3 * x * x - 14 * y + 6 * x * y + 3 * y * y)) *
         (30 + square(2 * x - 3 * y) * (18 - 32 * x + 12 * x * x + 48 * y - 36 * x * y + 27 * y * y));
}

double levy(const Vector& x) {
  double sum = square(std::sin(pi * (x.front() + 3) / 4));
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double w = (x[i] + 3) / 4;
    sum += square(w - 1) *
           (1 + (i + 1 < x.size() ? 10 * square(std::sin(pi * w + 1)) : square(std::sin(2 * pi * w))));
  }
  return sum;
}

double styblinski_tang(const Vector& x) {
  double sum = 0;
  for (const double value : x) sum += (square(square(value)) - 16 * square(value) + 5 * value) / 2;
  return sum;
}

double rastrigin(const Vector& x) {
  double sum = 0;
  for (const double value : x) sum += 10 + square(value) - 10 * std::cos(2 * pi * value);
  return sum;
}

/// A bowl whose axes are not the parameters'.
double tilted_bowl(const Vector& x) {
  double sum = 0;
  double running = 0;
  for (const double value : x) sum += square(running += value);
  return sum;
}

/// Only two of the parameters matter.
double buried_camel(const Vector& point) {
  const double x = point[3];
  const double y = point[7];
  return (4 - 2.1 * x * x + square(x * x) / 3) * x * x + x * y + (4 * y * y - 4) * y * y;
}

/// Flat where nothing is learnt, and diverged just past the best rate.
double cliff(const Config& config) {
  const bool sgd = config.get<std::string>("optimiser") == "sgd";
  const double rate = config.get<double>("lr") / (sgd ? 30 * (1 - config.get<double>("momentum")) : 1);
  const double miss = std::log10(rate) + 2.7;
  if (miss > 1) return std::numeric_limits<double>::infinity();
  const double excess = 0.2 * square(miss) + 0.02 * square(std::log10(config.get<double>("decay")) + 4) +
                        0.01 * square(config.get<double>("depth") - 7) +
                        (sgd ? 0.3 * square(config.get<double>("momentum") - 0.85) : 0.04);
  return 2 * std::tanh(excess);
}

}  // namespace

std::vector<Function> shared_functions() {
  const Space mixed_space{{{"optimiser", Choice{{"sgd", "adam", "rmsprop"}}},
                           {"lr", Float{1e-6, 1, true}},
                           {"layers", Int{1, 12}},
                           {"width", Int{16, 1024, true}},
                           {"dropout", Float{0, 0.8}}}};
  return {on_box("branin", {{-5, 10}, {0, 15}}, branin, 0.397887357729738, 40),
          on_box("hartmann6", cube(6, 0, 1), hartmann6, -3.32236801141551, 80),
          on_box("rosenbrock4", cube(4, -5, 10), rosenbrock, 0, 80),
          on_box("ackley10", cube(10, -15, 30), ackley, 0, 80),
          {"mixed5", mixed_space, mixed, 0, 60}};
}

std::vector<Function> further_functions() {
  const Space cliff_space{{{"optimiser", Choice{{"sgd", "adam"}}},
                           {"lr", Float{1e-6, 1, true}},
                           {"momentum", Float{0, 0.99}, {{"optimiser", {"sgd"}}}},
                           {"decay", Float{1e-7, 1e-1, true}},
                           {"depth", Int{1, 10}}}};
  return {on_box("goldstein2", cube(2, -2, 2), goldstein_price, 3, 50),
          on_box("levy6", cube(6, -6, 14), levy, 0, 80),
          on_box("styblinski4", cube(4, -5, 5), styblinski_tang, -39.16616570377142 * 4, 80),
          on_box("rastrigin5", cube(5, -3, 7), rastrigin, 0, 80),
          on_box("tilted8", cube(8, -3, 7), tilted_bowl, 0, 80),
          on_box("camel2of12", cube(12, -2, 3), buried_camel, -1.0316284534898774, 60),
          {"cliff5", cliff_space, cliff, 0, 60}};
}

}  // namespace ratchet::bench
