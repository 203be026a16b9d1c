#include "report/prometheus.hpp"

#include <algorithm>
#include <ostream>
#include <set>

#include <fmt/format.h>

#include "report/best.hpp"
#include "report/cost.hpp"
#include "report/deadline.hpp"
#include "report/names.hpp"
#include "report/stints.hpp"
#include "store/mirror_lag.hpp"
#include "store/queue_file.hpp"

namespace ratchet::report {
namespace {

namespace fs = std::filesystem;

/// `printable` leaves valid UTF-8 on one line.
std::string label(std::string_view name, std::string_view value) {
  std::string text(name);
  text += "=\"";
  for (const char next : printable(value))
    text.append(next == '\\' || next == '"' ? 1 : 0, '\\').push_back(next);
  return text + '"';
}

/// The samples of a metric must stand together, whichever experiment they are of.
class Families {
 public:
  /// An experiment that has the name of an earlier one is told apart by its folder.
  void begin(const std::string& name, const store::Folder& folder) {
    experiment_ = label("experiment", names_.insert(name).second ? name : folder.root().native());
  }

  void add(std::string_view name, std::string_view help, double value, const std::string& more = {}) {
    auto family = std::ranges::find(families_, name, &Family::name);
    if (family == families_.end()) {
      const std::string head = fmt::format("# HELP ratchet_{0} {1}\n# TYPE ratchet_{0} {2}\n", name, help,
                                           name.ends_with("_total") ? "counter" : "gauge");
      family = families_.insert(family, {name, head});
    }
    family->text +=
        fmt::format("ratchet_{}{{{}{}{}}} {}\n", name, experiment_, more.empty() ? "" : ",", more, value);
  }

  void write(std::ostream& out) const {
    for (const Family& family : families_) out << family.text;
  }

 private:
  struct Family {
    std::string_view name;
    std::string text;
  };

  std::vector<Family> families_;
  std::set<std::string> names_;
  std::string experiment_;
};

double real(std::int64_t count) { return static_cast<double>(count); }

void add_trials(Families& metrics, const store::Folder& folder, store::Reader& reader) {
  const Stints stints(folder, reader);
  TrialCounts counts{};
  Cost cost{.time = reader.time_spent()};
  double last_result_at = 0;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    ++counts.at(static_cast<std::size_t>(trial.state));
    cost.add(trial);
    cost.seconds_repeated += stints.lost_before_results(trial);
    last_result_at = std::max(last_result_at, trial.progress.last.timestamp);
  });
  for (std::size_t state = 0; state < counts.size(); ++state)
    metrics.add("trials", "Trials in each state.", real(counts[state]),
                label("state", name_of(static_cast<core::TrialState>(state))));
  if (last_result_at > 0)
    metrics.add("last_result_timestamp_seconds", "When the newest result came.", last_result_at);
  metrics.add("preemptions_total", "Attempts that lost their workers.", real(cost.preemptions));
  metrics.add("lost_steps_total", "Steps that were lost, and repeated.", real(cost.steps_repeated));
  metrics.add("lost_work_seconds_total", "The time that those steps had taken.", cost.seconds_repeated);
  metrics.add("step_seconds_total", "The time that trials have spent in steps.", cost.time.stepping);
  metrics.add("save_seconds_total", "The time that trials have spent saving.", cost.time.saving);
}

void add_workers(Families& metrics, store::Reader& reader) {
  std::array<std::int64_t, store::count_of<core::Health>()> counts{};
  for (const store::Reader::Machine& machine : reader.machines())
    counts.at(static_cast<std::size_t>(machine.record.health)) += machine.attached ? 1 : 0;
  for (std::size_t health = 0; health < counts.size(); ++health)
    metrics.add("workers", "Attached workers in each state.", real(counts[health]),
                label("state", name_of(static_cast<core::Health>(health))));
}

void add_best(Families& metrics, store::Reader& reader) {
  try {
    metrics.add("best_value", "The objective of the result that `ratchet best` names.",
                find_best(reader).value, label("metric", reader.settings().metric));
  } catch (const std::runtime_error&) {  // There is none yet.
    return;
  }
}

void add_experiment(Families& metrics, const store::Folder& folder, store::Reader reader) {
  const core::ExperimentRecord record = reader.experiment();
  metrics.begin(reader.settings().name, folder);
  for (int index = 0; index < store::count_of<core::ExperimentState>(); ++index) {
    const auto state = static_cast<core::ExperimentState>(index);
    metrics.add("experiment_state", "1 for the state that the experiment is in.",
                state == record.state ? 1 : 0, label("state", name_of(state)));
  }
  metrics.add("elapsed_seconds_total", "The time under all of its heads.", record.elapsed);
  metrics.add("results_total", "Results that were recorded, lost ones too.", real(record.results_recorded));
  metrics.add("cost_money_total", "What its machines have cost, by the cluster file's prices.", record.money);
  add_trials(metrics, folder, reader);
  add_workers(metrics, reader);
  add_best(metrics, reader);
  if (const auto deadline = deadline_of(reader.settings(), record))
    metrics.add("deadline_timestamp_seconds", "When it is to have ended.", deadline->at);
  if (const std::optional<store::MirrorLag> lag = store::mirror_lag(folder, reader)) {
    metrics.add("mirror_lag_seconds", "How far the mirror is behind.", lag->seconds);
    metrics.add("mirror_up", "0 if the last try to reach the mirror has failed.",
                lag->state.problem.empty() ? 1 : 0);
  }
}

}  // namespace

void status_prometheus(const std::vector<fs::path>& dirs, const Open& open, std::ostream& out) {
  Families metrics;
  for (const fs::path& dir : dirs) {
    if (!store::is_head_folder(dir)) {
      add_experiment(metrics, store::Folder(dir), open(store::Folder(dir)));
      continue;
    }
    for (const store::QueueEntry& entry : store::read_queue(dir)) {
      const store::Folder folder(dir / entry.name);
      try {
        add_experiment(metrics, folder, open(folder));
      } catch (const std::runtime_error&) {
        continue;
      }
    }
  }
  metrics.write(out);
}

}  // namespace ratchet::report
