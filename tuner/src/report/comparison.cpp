#include "report/comparison.hpp"

#include <algorithm>
#include <functional>

#include "json/writer.hpp"
#include "report/best.hpp"
#include "report/cost.hpp"
#include "report/entry_state.hpp"
#include "report/names.hpp"
#include "report/table.hpp"

namespace ratchet::report {
namespace {

namespace fs = std::filesystem;

struct Column {
  fs::path dir;
  Experiment settings;
  core::ExperimentRecord record;
  std::int64_t trials = 0;
  std::int64_t iterations = 0;
  Cost cost;
  std::optional<Pick> best;
  std::string why_no_best;
  std::string state;

  std::string_view mode() const {
    return settings.metric.empty() ? "" : settings.mode == Experiment::Mode::max ? "max" : "min";
  }
};

std::vector<Column> columns_of(const std::vector<fs::path>& dirs, const Open& open) {
  std::vector<Column> columns;
  for (const fs::path& dir : dirs) {
    store::Reader reader = open(store::Folder(dir));
    Column& column =
        columns.emplace_back(Column{dir, reader.settings(), reader.experiment(), reader.trial_count()});
    column.state = state_of(store::Folder(dir), reader);
    column.cost.time = reader.time_spent();
    reader.for_each_trial([&](const core::TrialRecord& trial) {
      column.iterations += trial.progress.iteration() - trial.inherited;
      column.cost.add(trial);
    });
    try {
      column.best = find_best(reader);
    } catch (const std::runtime_error& error) {
      column.why_no_best = error.what();
    }
  }
  return columns;
}

void append_best(json::Writer& out, const Column& column) {
  if (!column.best) return member(out, "best", json::Raw{"null"});
  const Pick& best = *column.best;
  out.key("best").begin_object();
  member(out, "trial", static_cast<std::int64_t>(best.trial));
  member(out, "iteration", best.iteration);
  member(out, "value", best.value);
  member(out, "values", best.values);
  member(out, "runs", best.runs);
  member(out, "config", json::Raw{best.config});
  out.end_object();
}

}  // namespace

void comparison_json(const std::vector<fs::path>& dirs, const Open& open, std::ostream& out) {
  json::Writer text;
  text.begin_object();
  objects_member(text, "experiments", columns_of(dirs, open), [&](const Column& column) {
    member(text, "name", column.settings.name);
    member(text, "folder", store::Folder(column.dir).root().native());
    member(text, "state", column.state);
    member(text, "metric", json::unless_empty(column.settings.metric));
    member(text, "mode", json::unless_empty(column.mode()));
    append_best(text, column);
    member(text, "why_no_best", json::unless_empty(column.why_no_best));
    member(text, "trials", column.trials);
    member(text, "iterations", column.iterations);
    member(text, "elapsed_seconds", column.record.elapsed);
    member(text, "step_seconds", column.cost.time.stepping);
    member(text, "preemptions", column.cost.preemptions);
    member(text, "steps_repeated", column.cost.steps_repeated);
  });
  text.end_object();
  out << text.take() << '\n';
}

void comparison_text(const std::vector<fs::path>& dirs, const Open& open, std::ostream& out) {
  const std::vector<Column> columns = columns_of(dirs, open);
  std::vector<Row> rows;
  const auto add = [&](const std::string& title, const std::function<std::string(const Column&)>& cell) {
    Row& row = rows.emplace_back(Row{printable(title)});
    for (const Column& column : columns) row.push_back(fit(printable(cell(column)), 100));
  };
  add("", [](const Column& one) { return one.dir.string(); });
  add("state", [](const Column& one) { return one.state; });
  add("objective", [](const Column& one) { return std::string(one.mode()) + " " + one.settings.metric; });
  add("best", [](const Column& one) { return one.best ? describe(one.best->values) : "none"; });
  add("best trial", [](const Column& one) {
    return one.best ? std::to_string(static_cast<std::int64_t>(one.best->trial)) + ", at iteration " +
                          std::to_string(one.best->iteration)
                    : "";
  });
  std::vector<std::string> names;
  for (const Column& column : columns) {
    for (const Parameter& parameter : column.settings.space.parameters) {
      if (std::ranges::count(names, parameter.name) == 0) names.push_back(parameter.name);
    }
  }
  for (const std::string& name : names) {
    add("  " + name, [&](const Column& one) {
      const Config config = one.best ? Config::from_json(one.best->config) : Config();
      return config.contains(name) ? short_value(config.at(name)) : "";
    });
  }
  add("trials", [](const Column& one) { return std::to_string(one.trials); });
  add("iterations", [](const Column& one) { return std::to_string(one.iterations); });
  add("elapsed", [](const Column& one) { return short_duration(one.record.elapsed); });
  add("training time", [](const Column& one) { return short_duration(one.cost.time.stepping); });
  add("preemptions", [](const Column& one) { return std::to_string(one.cost.preemptions); });
  add("steps repeated", [](const Column& one) { return std::to_string(one.cost.steps_repeated); });
  for (const std::string& line : tabulate(rows, std::string(columns.size() + 1, '<'))) out << line << '\n';
}

}  // namespace ratchet::report
