#include "core/searcher_host.hpp"

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <utility>

namespace ratchet::core {

using Kind = Event::Kind;

std::vector<Observation> observations_of(const SearchPast& past) {
  std::vector<Observation> all(past.metrics.size());
  for (const Event& event : past.events) {
    const auto index = static_cast<std::size_t>(event.trial);
    Observation& seen = all.at(index);
    if (event.kind == Kind::suggest || event.kind == Kind::adopt) {
      seen.trial = event.trial;
      seen.repeat_of = event.parent;
      seen.config = Config::from_json(event.bytes);
      if (!past.metrics[index].empty()) seen.metrics = Metrics::from_json(past.metrics[index]);
    } else if (event.kind == Kind::report) {
      seen.curve.push_back(as_report(event));
    } else if (event.kind == Kind::rollback) {
      std::erase_if(seen.curve, [&](const Report& report) { return report.iteration > event.iteration; });
      seen.outcome.reset();
    } else if (event.kind == Kind::end) {
      seen.outcome = as_outcome(event);
    }
    seen.paused = event.kind == Kind::pause;
  }
  return all;
}

Answer SearcherHost::answer(const Question& question) {
  Answer answer;
  try {
    if (question.past) take_up(*question.past);
    for (const Event& event : question.events) repeat(event);
    for (std::int64_t i = 0; i < question.count; ++i) {
      const TrialId trial{static_cast<std::int64_t>(question.first) + i};
      std::optional<Config> config = suggest(trial);
      if (!config) break;
      searcher_->on_start(trial, *config);
      answer.configs.push_back(std::move(*config));
    }
    if (!question.rungs.empty()) answer.advice = searcher_->advise(question.rungs);
    if (question.snapshot) answer.snapshot = searcher_->save();
  } catch (const std::exception& error) {
    answer = {.error = std::string("the searcher failed: ") + error.what()};
  }
  return answer;
}

std::optional<Config> SearcherHost::suggest(TrialId trial) {
  constexpr int kMostTries = 100'000;
  for (int tries = 1;; ++tries) {
    std::optional<Config> config = searcher_->suggest(trial);
    const std::optional<std::string> broken = config ? rules_.broken_by(*config) : std::nullopt;
    if (!broken) return config;
    if (tries == kMostTries)
      throw std::runtime_error("it keeps suggesting configs that break the rule `" + *broken +
                               "`; have it check them with ratchet::ConfigRules");
  }
}

// The same searcher gets the same calls again, which brings it to exactly the state that it had. Any other
// is handed the trials as data.
void SearcherHost::take_up(const SearchPast& past) {
  const bool has_snapshot = !past.snapshot.bytes.empty();
  const bool goes_on = past.same_searcher && (!has_snapshot || load(past.snapshot));
  teach(past);
  if (!goes_on) {
    for (Observation& observation : observations_of(past)) {
      observation.config = space_.with_earlier_values(std::move(observation.config));
      searcher_->observe(observation);
    }
    return;
  }
  for (const Event& event : past.events) {
    if (!has_snapshot || event.order > past.snapshot.order) repeat(event);
  }
}

// A trial that had another value for what is now a constant solved another problem. So it guides the search
// as a trial of another experiment does.
void SearcherHost::teach(const SearchPast& past) {
  constexpr std::int64_t kEarlierSpace = -1;
  for (const Observation& lesson : past.lessons) searcher_->observe(lesson);
  if (!past.has_changed) return;
  std::vector<Space> constants;
  for (const Parameter& parameter : space_.parameters) {
    if (Space alone{{{parameter.name, parameter.domain}}}; alone.size() == 1)
      constants.push_back(std::move(alone));
  }
  if (constants.empty()) return;
  for (Observation& observation : observations_of(past)) {
    observation.config = space_.with_earlier_values(std::move(observation.config));
    const auto differs = [&](const Space& constant) {
      const std::string& name = constant.parameters.front().name;
      const Value* value = observation.config.find(name);
      return value != nullptr && !constant.problems_with({{name, *value}}).empty();
    };
    observation.own = false;
    observation.source = kEarlierSpace;
    if (std::ranges::any_of(constants, differs)) searcher_->observe(observation);
  }
}

bool SearcherHost::load(const Snapshot& snapshot) {
  try {
    searcher_->load(snapshot.bytes);
    return true;
  } catch (const std::exception&) {  // It may be another release's.
    searcher_ = factory_();
    return false;
  }
}

void SearcherHost::repeat(const Event& event) {
  switch (event.kind) {
    case Kind::suggest:
      suggest(event.trial);  // It changes the searcher's state, but the stored config stands.
      [[fallthrough]];
    case Kind::adopt:
      searcher_->on_start(event.trial, space_.with_earlier_values(Config::from_json(event.bytes)));
      if (event.parent) searcher_->on_repeat(event.trial, *event.parent);
      return;
    case Kind::report:
      return searcher_->on_report(as_report(event));
    case Kind::rollback:
      return searcher_->on_rollback(event.trial, event.iteration);
    case Kind::end:
      return searcher_->on_end(as_outcome(event));
    case Kind::pause:
      return searcher_->on_pause(event.trial);
    case Kind::resume:
      return searcher_->on_resume(event.trial);
    case Kind::start:
    case Kind::advice:
    case Kind::means:
    case Kind::clone:
    case Kind::replace:
      return;
  }
}

}  // namespace ratchet::core
