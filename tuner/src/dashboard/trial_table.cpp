#include "dashboard/trial_table.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dashboard/answers.hpp"
#include "report/failures.hpp"
#include "report/marks.hpp"
#include "report/metrics.hpp"

namespace ratchet::dashboard {
namespace {

using Role = Column::Role;

constexpr std::size_t kShownMetrics = 6;
constexpr std::size_t kMostMetrics = 30;

/// What the cells of one trial are made from.
struct Facts {
  const core::TrialRecord& trial;
  Config config;
  Metrics last;
  Metrics ranked;  ///< the objectives and limits of the result that it is ranked by
  std::optional<std::int64_t> diverged_at;
  std::string cause;
};

template <class Number>
Cell number_cell(std::optional<Number> number) {
  if (!number || !std::isfinite(static_cast<double>(*number))) return std::monostate();
  return static_cast<double>(*number);
}

Cell count_cell(std::int64_t count) { return static_cast<double>(count); }

Cell text_cell(std::string text) { return text.empty() ? Cell(std::monostate()) : Cell(std::move(text)); }

Cell cell_of(const Value* value) {
  if (value == nullptr) return std::monostate();
  if (const auto* real = value->as<double>()) return number_cell(std::optional(*real));
  if (const auto* whole = value->as<std::int64_t>()) return count_cell(*whole);
  const auto* text = value->as<std::string>();
  return text != nullptr ? *text : value->to_json();
}

Column column_of(const Parameter& parameter) {
  Column column{"config/" + parameter.name, parameter.name, Role::parameter};
  if (const auto* real = std::get_if<Float>(&parameter.domain)) column.is_log = real->log;
  if (const auto* whole = std::get_if<Int>(&parameter.domain)) {
    column.is_log = whole->log;
    column.is_whole = true;
  }
  if (const auto* choice = std::get_if<Choice>(&parameter.domain)) {
    for (const Value& value : choice->values) column.choices.push_back(cell_of(&value));
  }
  return column;
}

std::string remark_on(const Facts& facts, const Objective& objective, const report::Marks& marks) {
  const core::TrialRecord& trial = facts.trial;
  std::vector<std::string> remarks;
  if (facts.diverged_at) remarks.push_back(fmt::format("diverged at {}", *facts.diverged_at));
  if (marks.is_on_front(trial.id)) remarks.emplace_back("on the front");
  if (is_outside_limits(trial, objective)) remarks.emplace_back("outside the limits");
  if (trial.repeat_of) remarks.push_back(fmt::format("repeats trial {}", number_of(*trial.repeat_of)));
  if (trial.parent) remarks.push_back(fmt::format("clone of trial {}", number_of(*trial.parent)));
  if (trial.outdated) remarks.emplace_back("older code");
  if (trial.forgotten) remarks.emplace_back("forgotten");
  if (trial.infeasible) remarks.emplace_back("infeasible");
  if (!facts.cause.empty()) remarks.push_back(facts.cause);
  return fmt::format("{}", fmt::join(remarks, ", "));
}

std::optional<double> loss_of(const core::TrialRecord& trial, const Objective& objective) {
  return objective.by_last ? trial.progress.last_loss : trial.progress.best_loss;
}

/// Lists the columns, each with the function that makes its cell.
class Layout {
 public:
  explicit Layout(store::Reader& reader) : reader_(reader), marks_(reader) {
    add({"trial", "Trial"}, [](const Facts& of) { return count_cell(number_of(of.trial.id)); });
    add({.key = "state", .title = "State", .is_text = true},
        [](const Facts& of) { return std::string(shown_state(of.trial)); });
    if (!reader.objective().metric.empty()) add_objectives();
    add({.key = "remark", .title = "Remark", .is_text = true},
        [this](const Facts& of) { return text_cell(remark_on(of, reader_.objective(), marks_)); });
    for (const Parameter& parameter : reader.settings().space.parameters) {
      if (std::holds_alternative<Constant>(parameter.domain)) continue;
      add(column_of(parameter),
          [&parameter](const Facts& of) { return cell_of(of.config.find(parameter.name)); });
    }
    add_metrics();
    add_course();
  }

  std::vector<Column> columns;
  std::vector<std::function<Cell(const Facts&)>> makers;

 private:
  void add(Column column, std::function<Cell(const Facts&)> maker) {
    columns.push_back(std::move(column));
    makers.push_back(std::move(maker));
  }

  void add_objectives() {
    ranks_.resize(static_cast<std::size_t>(reader_.trial_count()));
    std::int64_t rank = 0;
    for (const Ranked<TrialId>& next : reader_.ranking(reader_.trial_count()))
      ranks_.at(static_cast<std::size_t>(next.id)) = ++rank;
    add({"rank", "Rank"},
        [this](const Facts& of) { return number_cell(ranks_.at(static_cast<std::size_t>(of.trial.id))); });
    const Objective& objective = reader_.objective();
    for (const std::string& name : objective.metrics()) {
      add({"metrics/" + name, name, Role::objective}, [&objective, name](const Facts& of) {
        return number_cell(name == objective.metric
                               ? objective.value_of(Score::of(loss_of(of.trial, objective)))
                               : of.ranked.find(name));
      });
    }
  }

  void add_metrics() {
    std::size_t count = 0;
    for (const std::string& name : metric_names(reader_)) {
      if (std::ranges::count(columns, "metrics/" + name, &Column::key) > 0 || ++count > kMostMetrics)
        continue;
      const bool is_hidden = count > kShownMetrics || name == "time_this_iter_s";
      add({.key = "metrics/" + name, .title = name, .role = Role::metric, .is_hidden = is_hidden},
          [name](const Facts& of) { return number_cell(of.last.find(name)); });
    }
  }

  void add_course() {
    add({"iteration", "Iteration"},
        [](const Facts& of) { return count_cell(of.trial.progress.iteration()); });
    add({"time", "Time"}, [](const Facts& of) { return of.trial.progress.last.total_seconds; });
    add({"preemptions", "Preemptions"}, [](const Facts& of) { return count_cell(of.trial.preemptions); });
    add({.key = "revision", .title = "Revision", .is_hidden = reader_.newest_revision() == 0},
        [](const Facts& of) { return count_cell(of.trial.revision); });
    add({.key = "diverged_at", .title = "diverged_at", .is_hidden = true},
        [](const Facts& of) { return number_cell(of.diverged_at); });
    add({.key = "outside_limits", .title = "outside_limits", .is_hidden = true}, [this](const Facts& of) {
      return count_cell(is_outside_limits(of.trial, reader_.objective()) ? 1 : 0);
    });
    add({.key = "cause", .title = "Cause", .is_text = true, .is_hidden = true},
        [](const Facts& of) { return text_cell(of.cause); });
  }

  store::Reader& reader_;
  report::Marks marks_;
  std::vector<std::optional<std::int64_t>> ranks_;
};

}  // namespace

TrialTable table_of(store::Reader& reader) {
  const Objective& objective = reader.objective();
  const Layout layout(reader);
  TrialTable table{layout.columns};
  report::Failures failures;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    Facts facts{trial};
    facts.config = reader.settings().space.with_earlier_values(Config::from_json(trial.config));
    facts.last = report::metrics_of(trial.progress.last);
    facts.diverged_at = reader.diverged_at(trial);
    if (const auto ranked = objective.has_criteria() ? report::ranked_result(reader, trial) : std::nullopt)
      facts.ranked = report::values_of(objective, *ranked);
    if (trial.state == core::TrialState::failed) facts.cause = failures.add(trial);

    TrialRow& row = table.rows.emplace_back();
    if (trial.may_be_best()) row.loss = loss_of(trial, objective);
    for (std::size_t i = 0; i < layout.makers.size(); ++i) {
      const Cell& cell = row.cells.emplace_back(layout.makers[i](facts));
      // An earlier space may have had further choices.
      std::vector<Cell>& choices = table.columns[i].choices;
      if (!choices.empty() && !std::holds_alternative<std::monostate>(cell) &&
          std::ranges::find(choices, cell) == choices.end())
        choices.push_back(cell);
    }
  });
  return table;
}

}  // namespace ratchet::dashboard
