#include "simulate/curves.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <string>

#include <fmt/format.h>

#include <ratchet/metrics.hpp>

#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"
#include "simulate/csv.hpp"
#include "simulate/nearest.hpp"
#include "store/reader.hpp"

namespace ratchet::simulate {
namespace {

using document::ticked;

constexpr const char* kTimes = "seconds_per_iteration";
/// Time must pass, or `budget.time` would never be spent.
constexpr Seconds kShortestStep = 1e-6;

/// Also as Python, R and spreadsheets write what is not finite.
std::optional<double> number_in(const std::string& cell) {
  const std::string word = document::lower_case(cell);
  if (word == "nan" || word == "-nan") return std::numeric_limits<double>::quiet_NaN();
  if (word == "inf" || word == "infinity") return kForever;
  if (word == "-inf" || word == "-infinity") return -kForever;
  const auto number = document::parse_number(cell);
  return number ? std::optional(number->real) : std::nullopt;
}

/// A row for each curve; a column for each parameter, and one named 1, 2, ... for each iteration.
class Table {
 public:
  Table(const std::filesystem::path& path, const Space& space, bool with_times)
      : csv_(path), space_(space), with_times_(with_times) {
    const std::vector<std::string> names = csv_.next().value_or(std::vector<std::string>());
    width_ = names.size();
    for (std::size_t column = 0; column < width_; ++column) {
      if (!names[column].empty() && !columns_.emplace(names[column], column).second)
        csv_.refuse("there are two columns named " + ticked(names[column]));
    }
    require_column("1", "the first row must name the parameters, and then the iterations 1, 2, 3 and so on");
    const auto is_number = [](const std::string& name) {
      return !name.empty() && name.find_first_not_of("0123456789") == std::string::npos && name != "0";
    };
    iterations_ = std::ranges::count_if(names, is_number);
    for (std::int64_t iteration = 2; iteration <= iterations_; ++iteration)
      require_column(std::to_string(iteration), "the iterations must count from 1 with no gap");
    for (const Parameter& parameter : space.parameters) {
      if (varies(parameter)) require_column(parameter.name, "add it, or take that parameter out of `space`");
    }
    if (with_times) require_column(kTimes, "add it, or leave out --recorded-times");
  }

  std::vector<Curve> curves() {
    std::vector<Curve> curves;
    while (auto row = csv_.next()) {
      row_ = std::move(*row);
      if (row_.size() > width_)
        csv_.refuse(fmt::format("this row has {} cells, but the first has {}", row_.size(), width_));
      row_.resize(width_);
      curves.push_back(curve());
    }
    if (curves.empty()) csv_.refuse("the table has no curves; add a row for each recorded config");
    return curves;
  }

 private:
  void require_column(const std::string& name, const char* advice) const {
    if (!columns_.contains(name)) csv_.refuse(fmt::format("there is no column {}; {}", ticked(name), advice));
  }

  const std::string& cell(const std::string& column) const { return row_[columns_.at(column)]; }

  [[noreturn]] void refuse_cell(const std::string& column, const std::string& rule) const {
    const std::string& text = cell(column);
    csv_.refuse(
        fmt::format("column {} is {}, but {}", ticked(column), text.empty() ? "empty" : ticked(text), rule));
  }

  double number(const std::string& column) const {
    if (const std::optional<double> value = number_in(cell(column))) return *value;
    refuse_cell(column, document::is_number_with_comma(cell(column))
                            ? "a number has no comma; write it as 1234.5"
                            : "it must be a number");
  }

  Curve curve() const {
    Curve curve;
    for (const Parameter& parameter : space_.parameters) {
      const std::string& name = parameter.name;
      if (!columns_.contains(name) || (cell(name).empty() && !parameter.when.empty())) continue;
      curve.config.set(name, is_range(parameter) ? Value(number(name)) : Value(cell(name)));
      if (const auto problem = problem_with(parameter, curve.config.at(name))) refuse_cell(name, *problem);
    }
    for (std::int64_t iteration = 1; iteration <= iterations_; ++iteration) {
      const std::string column = std::to_string(iteration);
      curve.values.push_back(cell(column).empty() ? std::nullopt : std::optional(number(column)));
    }
    while (!curve.values.empty() && !curve.values.back()) curve.values.pop_back();
    if (curve.values.empty()) csv_.refuse("this row has no value for any iteration");
    if (!with_times_) return curve;
    const Seconds seconds = number(kTimes);
    if (!(seconds >= 0 && seconds < kForever)) refuse_cell(kTimes, "it must be a time in seconds");
    curve.seconds.assign(curve.values.size(), std::max(seconds, kShortestStep));
    return curve;
  }

  CsvReader csv_;
  const Space& space_;
  bool with_times_;
  std::map<std::string, std::size_t> columns_;
  std::size_t width_ = 0;
  std::int64_t iterations_ = 0;
  std::vector<std::string> row_;
};

std::vector<Curve> read_trials(const std::filesystem::path& path, const Experiment& settings,
                               bool with_times) {
  const auto refuse = [&](const std::string& problem) {
    throw InputError(document::one_line(path.string() + ": " + problem));
  };
  store::Reader reader{store::Folder(path)};
  for (const Parameter& parameter : settings.space.parameters) {
    if (varies(parameter) &&
        std::ranges::count(reader.settings().space.parameters, parameter.name, &Parameter::name) == 0)
      refuse("it has no parameter " + ticked(parameter.name) + "; take that out of `space`");
  }
  std::vector<Curve> curves;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    if (trial.parent) return;  // its history was not made under its config
    Curve curve{Config::from_json(trial.config)};
    reader.for_each_result_of(trial.id, [&](const Result& result) {
      curve.values.push_back(Metrics::from_json(result.metrics).find(settings.metric));
      if (with_times) curve.seconds.push_back(std::max(result.seconds, kShortestStep));
    });
    if (std::ranges::none_of(curve.values, &std::optional<double>::has_value)) return;
    for (const Parameter& parameter : settings.space.parameters) {
      const Value* value = curve.config.find(parameter.name);
      if (const auto problem = value == nullptr ? std::nullopt : problem_with(parameter, *value)) {
        refuse(fmt::format("{} of trial {} is {}, but {}", ticked(parameter.name),
                           static_cast<std::int64_t>(trial.id), value->to_json(), *problem));
      }
    }
    curves.push_back(std::move(curve));
  });
  if (curves.empty())
    refuse("none of its trials has reported " + ticked(settings.metric) + "; check `metric`");
  return curves;
}

}  // namespace

std::vector<Curve> read_curves(const std::filesystem::path& path, const Experiment& settings,
                               bool with_times) {
  if (settings.metric.empty())
    throw InputError("the experiment has no `metric` and `mode`; add them, to say what the curves are of");
  if (std::error_code unknown; std::filesystem::is_directory(path, unknown))
    return read_trials(path, settings, with_times);
  return Table(path, settings.space, with_times).curves();
}

}  // namespace ratchet::simulate
