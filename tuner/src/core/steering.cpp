#include "core/steering.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/adaptation.hpp"
#include "experiment/assignments.hpp"
#include "experiment/objective.hpp"
#include "experiment/settings.hpp"

namespace ratchet::core {
namespace {

using Kind = RequestRecord::Kind;

constexpr std::int64_t kMostNewTrials = 10'000;

bool may_be_tried(const Experiment& settings, const std::string& json) {
  const Config config = Config::from_json(json);
  const Space space = experiment::space_of(settings);
  return space.problems_with(config).empty() && !ConfigRules(space).broken_by(config);
}

std::string_view effect_of(Kind kind) {
  switch (kind) {
    case Kind::add:
      return "added";
    case Kind::repeat:
      return "repeated a config, as";
    case Kind::stop:
      return "stopped";
    case Kind::pause:
      return "paused";
    case Kind::resume:
      return "resumed";
    case Kind::extend:
      return "extended";
    default:
      return {};
  }
}

std::string named(const std::vector<TrialId>& trials) {
  const auto first = static_cast<std::int64_t>(trials.front());
  return trials.size() == 1 ? fmt::format("trial {}", first)
                            : fmt::format("trial {} and {} more", first, trials.size() - 1);
}

}  // namespace

const RequestRecord* Steering::find(std::uint64_t token) const {
  const auto found = std::ranges::find(requests_, token, &RequestRecord::token);
  return token == 0 || found == requests_.end() ? nullptr : &*found;
}

const RequestRecord& Steering::accept(RequestRecord asked) {
  if (asked.kind == Kind::add && (asked.words.size() != 1 || !may_be_tried(rules_.settings, asked.words[0])))
    throw InputError("that config is not in the space; has the space just changed?");
  if (asked.kind == Kind::repeat &&
      (asked.count < 1 || asked.count > kMostNewTrials / std::max<std::int64_t>(std::ssize(asked.trials), 1)))
    throw InputError(fmt::format("--times must be 1 or more, and make at most {} trials", kMostNewTrials));
  std::string refusal;
  std::erase_if(asked.trials, [&](TrialId id) {
    const auto number = static_cast<std::int64_t>(id);
    if (number < 0 || number >= trials_.size()) throw InputError(fmt::format("there is no trial {}", number));
    const std::string why = obstacle(asked, trials_.at(id));
    if (refusal.empty() && !why.empty()) refusal = fmt::format("trial {} {}", number, why);
    return !why.empty();
  });
  if (asked.trials.empty() && !refusal.empty()) throw InputError(refusal);
  if (asked.kind == Kind::set) check_settings(asked.words);
  needs_opening_ = needs_opening_ || asked.needs_opening();
  asked.id = std::ssize(requests_);
  asked.asked_at = clock_.unix_time;
  asked.done_at.reset();
  journal_.writes().requests.push_back(asked);
  return requests_.emplace_back(std::move(asked));
}

void Steering::check_settings(const std::vector<std::string>& assignments) {
  const Experiment& now = rules_.settings;
  const Experiment next = experiment::resumed(now, experiment::with_assignments(now, assignments));
  if (next.space != now.space) {
    for (const Trial& trial : trials_) require_earlier_values(next.space, trial.record());
  }
  std::vector<const msg::Machine*> machines;
  for (const auto& [id, worker] : pool_.workers()) machines.push_back(&worker.machine);
  if (!machines.empty() && !misfit(rules_.demand, machines)) {
    if (const auto problem = misfit(demand_of(next), machines)) throw InputError("each trial " + *problem);
  }
  changes_limits_ = experiment::has_other_limits(now, next);
}

std::string Steering::obstacle(const RequestRecord& request, const Trial& trial) const {
  const bool has_ended = trial.is<Trial::Ended>();
  if (request.kind == Kind::stop || request.kind == Kind::pause) return has_ended ? "has ended already" : "";
  if (request.kind == Kind::prune)
    return has_ended && !trial.record().forgotten ? "" : "needs its checkpoints again";
  if (request.kind == Kind::resume && has_ended) return "has ended; `ratchet trial extend` trains it further";
  if (request.kind == Kind::resume && trial.record().wish == Wish::none &&
      (trial.is<Trial::Pending>() || trial.is<Trial::Placed>()))
    return "is not paused";
  if (request.kind == Kind::unforget && !trial.record().forgotten) return "is not forgotten";
  return request.kind == Kind::extend ? obstacle_to_extending(trial, request.count) : "";
}

std::string Steering::obstacle_to_extending(const Trial& trial, std::int64_t iteration) const {
  const TrialRecord& record = trial.record();
  if (iteration <= trial.iteration())
    return fmt::format("is at iteration {} already; give --to a later one", trial.iteration());
  const bool is_under_way = !trial.is<Trial::Ended>() && !trial.is<Trial::Paused>() && !trial.is_held();
  if (is_under_way && iteration < rules_.stops_of(record).iteration)
    return "has not ended, and may get further than that by itself; extend it when it has ended or paused";
  if (record.outdated) return "is of older code; `ratchet trial repeat` trains its config with today's";
  if (record.state == TrialState::failed) return "has failed; --retry-failed gives it another go";
  if (record.state == TrialState::completed &&
      ((rules_.is_script() && record.verdict == Verdict::stop) ||
       (trial.iteration() > 0 &&
        Metrics::from_json(record.progress.last.metrics).find("done").value_or(0) != 0)))
    return "has come to its own end, so it cannot go further";
  if (trial.is<Trial::Ended>() && trial.iteration() > 0 && checkpoints_.newest(trial.id()) == nullptr)
    return "has no checkpoint to go on from; `ratchet trial repeat` trains its config from the start";
  return {};
}

void Steering::apply() {
  for (; applied_ < requests_.size(); ++applied_) {
    RequestRecord& request = requests_[applied_];
    if (request.done_at || request.needs_opening()) continue;
    // While the searcher chooses configs, the next ids are spoken for.
    if ((request.kind == Kind::add || request.kind == Kind::repeat) && searcher_.is_choosing()) return;
    if (request.kind == Kind::cancel) {
      journal_.writes().requests.push_back(request);
    } else {
      carry_out(request);
    }
  }
}

void Steering::carry_out(RequestRecord& request) {
  if (request.kind == Kind::retry_failed) {
    for (Trial& trial : trials_) {
      if (trial.record().state != TrialState::failed || trial.record().outdated) continue;
      lifecycle_.reopen(trial);
      agenda_.add({trial.id()});
    }
  } else if (request.kind == Kind::add) {
    request.trials = {lifecycle_.create_added(request.words.at(0)).id()};
  } else if (request.kind == Kind::prune) {
    for (const TrialId id : request.trials) {
      if (obstacle(request, trials_.at(id)).empty()) checkpoints_.outrank(id);
    }
  } else if (request.kind == Kind::repeat) {
    for (const TrialId id : std::exchange(request.trials, {})) {
      for (std::int64_t run = 0; run < request.count; ++run)
        request.trials.push_back(lifecycle_.create_repeat(id).id());
    }
  } else {
    for (const TrialId id : request.trials) {
      if (obstacle(request, trials_.at(id)).empty()) steer(request, trials_.at(id));
    }
  }
  agenda_.add({request.trials.begin(), request.trials.end()});
  if (const std::string_view done = effect_of(request.kind); !done.empty() && !request.trials.empty())
    journal_.note(Note::Kind::worker, fmt::format("the user has {} {}", done, named(request.trials)));
  mark_done(request);
}

void Steering::steer(const RequestRecord& request, Trial& trial) {
  if (request.kind == Kind::pause && trial.is_held()) return;
  lifecycle_.resume(trial);
  trial.set_wish(request.kind == Kind::stop    ? Wish::stop
                 : request.kind == Kind::pause ? Wish::pause
                                               : Wish::none);
  if (request.kind == Kind::extend) {
    trial.extend_to(request.count);
    if (trial.is<Trial::Ended>()) lifecycle_.reopen(trial);
    if (trial.is<Trial::Placed>()) interruptions_.hand_back(trial, EndReason::paused);
  }
  trials_.save(trial);
}

void Steering::finish_cancel() {
  for (RequestRecord& request : requests_) {
    if (request.kind == Kind::cancel && !request.done_at) mark_done(request);
  }
}

void Steering::mark_done(RequestRecord& request) {
  request.done_at = clock_.unix_time;
  journal_.writes().requests.push_back(request);
}

}  // namespace ratchet::core
