#include <algorithm>
#include <cmath>

#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"
#include "experiment/duration.hpp"
#include "experiment/objective.hpp"
#include "experiment/settings.hpp"
#include "experiment/words.hpp"

namespace ratchet::experiment {
namespace {

using document::format_number;
using document::joined;

std::string counted(const std::string& number, const std::string& thing) {
  return number + ' ' + thing + (number == "1" ? "" : "s");
}

std::string counted(std::int64_t number, const std::string& thing) {
  return counted(std::to_string(number), thing);
}

std::vector<std::string> varying(const Space& space) {
  std::vector<std::string> names;
  for (const Parameter& parameter : space.parameters) {
    if (Space{{{parameter.name, parameter.domain}}}.size() != 1) names.push_back(parameter.name);
  }
  return names;
}

std::string trials(const Experiment& experiment) {
  const auto size = experiment.space.size();
  const auto& samples = experiment.num_samples;
  if (experiment.search.type == SearchType::grid && size)
    return (experiment.where.empty() ? "" : "up to ") +
           counted(std::min(*size, samples.value_or(*size)), "trial");
  if (!samples) return "trials";
  return (size && *size > 1 && *size < *samples ? "up to " : "") + counted(*samples, "trial");
}

std::string aim(const Experiment& experiment) {
  constexpr std::size_t kMostNamed = 6;
  std::string text =
      "Runs " + (experiment.is_job() && experiment.num_samples == 1 ? "a job" : trials(experiment));
  if (!experiment.metric.empty()) {
    text +=
        (experiment.mode == Experiment::Mode::max ? " to maximise " : " to minimise ") + experiment.metric;
    for (const auto& [metric, maximise] : objective_of(experiment).further)
      text += (maximise ? " and maximise " : " and minimise ") + metric;
    if (experiment.score == Experiment::Score::last) text += " (each trial's last value)";
  }
  if (const auto names = varying(experiment.space); !names.empty()) {
    text += ", choosing " +
            (names.size() > kMostNamed ? counted(std::ssize(names), "parameter") : joined(names, "and"));
    text += experiment.own_searcher ? " by the program's own searcher"
                                    : " by " + name_of(experiment.search.type, kSearchTypes) + " search";
    if (!experiment.search.first.empty())
      text += " after " + counted(std::ssize(experiment.search.first), "given config");
  }
  return text;
}

std::string limits(const Experiment& experiment) {
  std::vector<std::string> bounds;
  for (const auto& [metric, at_most, at_least] : experiment.require) {
    if (at_least) bounds.push_back(metric + " is at least " + format_number(*at_least));
    if (at_most) bounds.push_back(metric + " is at most " + format_number(*at_most));
  }
  return bounds.empty() ? "" : "A result can be best only if " + joined(bounds, "and");
}

std::string rules(const Experiment& experiment) {
  std::vector<std::string> quoted;
  for (const std::string& rule : experiment.where) quoted.push_back(document::ticked(rule));
  return quoted.empty() ? "" : "Every config meets " + joined(quoted, "and");
}

std::string repetition(const Experiment& experiment) {
  if (experiment.repeats == Experiment::kAutoRepeats)
    return "The configs that could be best are run again, with other seeds";
  return experiment.repeats == 1 ? ""
                                 : "Each config that completes is run " +
                                       counted(experiment.repeats, "time") + ", with other seeds";
}

std::string share(const Experiment& experiment) {
  std::string text = "Each trial takes " + counted(format_number(experiment.resources.cpu), "CPU");
  if (experiment.resources.gpu > 0) text += " and " + counted(format_number(experiment.resources.gpu), "GPU");
  if (!experiment.resources.preset.empty()) text += " (preset " + experiment.resources.preset + ")";
  if (experiment.nodes > 1) text += " on each of " + counted(experiment.nodes, "worker");
  if (experiment.processes > 1) text += ", for " + std::to_string(experiment.processes) + " processes";
  if (experiment.max_concurrent)
    text += ", with at most " + std::to_string(*experiment.max_concurrent) + " at a time";
  return text;
}

std::string ending(const Experiment& experiment) {
  std::vector<std::string> ends;
  std::optional<double> last;
  if (experiment.scheduler.max_t) last = static_cast<double>(*experiment.scheduler.max_t);
  for (const auto& [metric, at_most, at_least] : experiment.stop) {
    if (at_most) ends.push_back("when " + metric + " is at most " + format_number(*at_most));
    if (!at_least) continue;
    if (metric == kIteration) {
      last = std::min(*at_least, last.value_or(*at_least));
    } else if (metric == kTotalTime) {
      ends.push_back("after " + format_duration(Experiment::Duration(*at_least)) + " of training");
    } else {
      ends.push_back("when " + metric + " is at least " + format_number(*at_least));
    }
  }
  if (last) ends.insert(ends.begin(), "at iteration " + format_number(*last));
  if (const auto& most = experiment.patience.iterations)
    ends.push_back("after " + counted(*most, "iteration") + " without a gain");
  if (!experiment.command.empty()) ends.emplace_back("when its command exits");
  if (ends.empty()) return "There is no `stop`, so a trial runs until it reports `done`";
  return "A trial stops " + joined(ends, "or");
}

std::string judging(const SchedulerOptions& scheduler) {
  const std::string from = "From iteration " + std::to_string(scheduler.grace_period) + ", ";
  switch (scheduler.type) {
    case SchedulerType::asha:
      return from + "ASHA lets the best 1 in " + format_number(scheduler.reduction_factor) +
             " go on at each rung, and " + (scheduler.variant == AshaVariant::promote ? "pauses" : "stops") +
             " the others";
    case SchedulerType::median:
      return from + "a trial also stops when it is worse than the median of the others";
    case SchedulerType::pbt:
      return "Every " + counted(scheduler.perturbation_interval, "iteration") +
             ", the worst trials are replaced by changed clones of the best";
    case SchedulerType::automatic:
      return "The scheduler gives most of the training to the trials that lead, and trains one to its end at "
             "least";
    case SchedulerType::fifo:
      break;
  }
  return {};
}

std::string savings(const Experiment& experiment) {
  const std::int64_t trials = experiment.num_samples.value_or(0);
  const std::int64_t length = experiment.scheduler.max_t.value_or(0);
  if (experiment.names_scheduler || experiment.own_scheduler || experiment.metric.empty() || trials < 8 ||
      length < 5)
    return {};
  const double share =
      iterations_under_auto(trials, length) / static_cast<double>(trials) / static_cast<double>(length);
  return "No trial ends early; `scheduler: auto` would save about " +
         format_number(std::floor(100 - 100 * share)) + "% of the training";
}

std::string spending(const Experiment::Budget& budget) {
  std::vector<std::string> ends;
  if (budget.time) ends.push_back(format_duration(*budget.time));
  if (budget.iterations) ends.push_back(counted(*budget.iterations, "iteration") + " in all");
  if (budget.cost) ends.push_back("a cost of " + Value(*budget.cost).to_json());
  return ends.empty()
             ? ""
             : "The experiment ends after " + joined(ends, "or") + ", as soon as its trials have saved";
}

std::string recovery(const Experiment& experiment) {
  using Cadence = Experiment::Checkpoint::Cadence;
  const auto& checkpoint = experiment.checkpoint;
  std::string text = "A trial is saved as often as 5% of its time allows";
  if (!experiment.metric.empty() && experiment.score == Experiment::Score::best)
    text += ", and at each new best result";
  if (checkpoint.cadence == Cadence::never)
    text = "A trial is never saved, so it starts again if its worker is lost";
  if (checkpoint.cadence == Cadence::fixed) {
    text = "A trial is saved every " +
           (checkpoint.every == 1 ? "iteration" : counted(checkpoint.every, "iteration"));
  }
  if (!experiment.command.empty() && checkpoint.cadence != Cadence::never &&
      (!experiment.metrics.empty() || experiment.metric.empty()))
    text = "A trial's checkpoint folder is copied after each change";
  return text + (experiment.max_failures == 0
                     ? "; if it fails, it is not retried"
                     : "; if it fails, it is retried up to " + counted(experiment.max_failures, "time"));
}

std::string stagnation(const Experiment& experiment) {
  const auto& most = experiment.patience.trials;
  return most ? "No new config is tried after " + counted(*most, "trial") + " in a row without a gain" : "";
}

std::string timeouts(const Experiment& experiment) {
  if (!experiment.step_timeout) return {};
  return "A step that takes over " + format_duration(*experiment.step_timeout) +
         (experiment.on_timeout == Experiment::OnTimeout::reject ? " rejects its config" : " is a failure");
}

std::string surroundings(const Experiment& experiment) {
  std::vector<std::string> parts;
  if (!experiment.image.empty()) parts.push_back("runs in " + experiment.image);
  const auto add = [&](const std::string& verb, const std::vector<Experiment::Data>& entries) {
    std::vector<std::string> urls;
    urls.reserve(entries.size());
    for (const Experiment::Data& data : entries) urls.push_back(data.url);
    if (!urls.empty()) parts.push_back(verb + joined(urls, "and"));
  };
  add("imports ", experiment.imports);
  add("mounts ", experiment.mounts);
  add("exports to ", experiment.exports);
  return parts.empty() ? "" : "It " + joined(parts, "and");
}

std::string placement(const Experiment& experiment) {
  std::vector<std::string> parts;
  if (experiment.spot || experiment.is_job())
    parts.emplace_back(experiment.spot.value_or(false) ? "may use spot workers" : "stays off spot workers");
  if (experiment.priority == Experiment::Priority::low) parts.emplace_back("runs only on idle capacity");
  if (const auto& time = experiment.termination_protect) {
    parts.push_back("stays on its worker after its end, " +
                    (std::isinf(time->count()) ? "until it is cancelled" : "for " + format_duration(*time)));
  }
  return parts.empty() ? "" : "It " + joined(parts, "and");
}

std::string sources(const Experiment& experiment) {
  if (experiment.learn_from.empty()) return {};
  const SearchType type = experiment.search.type;
  const std::string names = document::shortened(joined(experiment.learn_from, "and"), 400);
  return experiment.own_searcher || type == SearchType::bayes || type == SearchType::tpe
             ? "The search learns from " + names
             : "Warning: only `bayes` and `tpe` can learn from " + names;
}

std::string exposure(const Experiment& experiment) {
  const bool preemptible =
      experiment.spot.value_or(false) || experiment.priority == Experiment::Priority::low;
  if (!experiment.is_job() || !preemptible || !experiment.exports.empty() ||
      !experiment.checkpoint.dir.empty())
    return {};
  return "Warning: it has neither `export` nor `checkpoint.dir`, so it starts again when it is preempted, "
         "unless it saves to $RATCHET_CHECKPOINT_DIR";
}

}  // namespace

std::string describe(const Experiment& experiment) {
  std::string text;
  for (const std::string& line :
       {aim(experiment), limits(experiment), rules(experiment), repetition(experiment), sources(experiment),
        share(experiment), ending(experiment),
        experiment.own_scheduler ? "The program's own scheduler judges the trials"
                                 : judging(experiment.scheduler),
        savings(experiment), spending(experiment.budget),
        experiment.deadline ? "It is to end within " + format_duration(*experiment.deadline) + " of its start"
                            : "",
        stagnation(experiment), recovery(experiment), timeouts(experiment), surroundings(experiment),
        placement(experiment), exposure(experiment)}) {
    if (!line.empty()) text += document::one_line(line) + ".\n";
  }
  return text;
}

}  // namespace ratchet::experiment
