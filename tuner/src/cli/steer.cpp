// `ratchet set` and `ratchet trial`.

#include <algorithm>
#include <charconv>
#include <iostream>
#include <set>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "control/client.hpp"
#include "experiment/assignments.hpp"
#include "experiment/objective.hpp"
#include "experiment/settings.hpp"
#include "json/writer.hpp"
#include "os/machine.hpp"
#include "report/best.hpp"
#include "report/names.hpp"
#include "store/lock.hpp"
#include "store/queue_file.hpp"

namespace ratchet::cli {
namespace {

using Kind = core::RequestRecord::Kind;

/// With `whole_config`, `best` stands for all the runs of a repeated config.
std::vector<TrialId> trials_named(store::Reader& reader, const std::vector<std::string>& words,
                                  bool whole_config) {
  if (words.empty()) throw InputError("name a trial by its id, by a range such as 0-14, or as `best`");
  std::set<TrialId> trials;
  for (const std::string& word : words) {
    if (word == "best") {
      const TrialId best = report::find_best(reader).trial;
      trials.insert(best);
      for (const Evidence& config : reader.evidence()) {
        if (whole_config && std::ranges::count(config.runs, best) > 0)
          trials.insert(config.runs.begin(), config.runs.end());
      }
      continue;
    }
    const char* end = word.data() + word.size();
    std::uint32_t first = 0;
    auto parsed = std::from_chars(word.data(), end, first);
    std::uint32_t last = first;
    if (parsed.ec == std::errc() && parsed.ptr != end && *parsed.ptr == '-')
      parsed = std::from_chars(parsed.ptr + 1, end, last);
    if (parsed.ec != std::errc() || parsed.ptr != end || last < first)
      throw InputError("`" + report::printable(word) +
                       "` is no trial; give an id, a range such as 0-14, or `best`");
    if (last >= reader.trial_count())
      throw InputError(fmt::format("there is no trial {}; the experiment has {}", last,
                                   report::counted(reader.trial_count(), "trial")));
    for (std::int64_t id = first; id <= last; ++id) trials.insert(TrialId{id});
  }
  return {trials.begin(), trials.end()};
}

/// What the user leaves out is as in the best trial, wherever that suits the rest, and otherwise drawn.
Config config_for(store::Reader& reader, const std::vector<std::string>& assignments) {
  const Space space = experiment::space_of(reader.settings());
  if (assignments.empty() && space.size() != 1)
    throw InputError("give the config, or some of it, as in lr=0.01");
  Config config = experiment::partial_config(space, assignments);
  for (const core::TrialRecord& best : reader.best_trials(1)) {
    for (const auto& [name, value] : space.with_earlier_values(Config::from_json(best.config))) {
      Config grown = config;
      grown.set(name, value);
      if (!config.contains(name) && space.problems_with(grown).empty()) config = std::move(grown);
    }
  }
  return make_searcher({SearchType::random, {config}}, space, os::random_bits())
      ->suggest({})
      .value_or(config);
}

core::RequestRecord request_of(const TrialCommand& command, store::Reader reader) {
  const Kind kind = store::named<Kind>(command.action).value_or(Kind::add);
  if (command.to.has_value() != (kind == Kind::extend)) throw InputError("--to N and `extend` go together");
  if (command.times && kind != Kind::repeat) throw InputError("--times is only for `repeat`");
  if (command.undo && kind != Kind::forget) throw InputError("--undo is only for `forget`");
  if (kind == Kind::add) return {.kind = kind, .words = {config_for(reader, command.words).to_json()}};
  return {.kind = command.undo ? Kind::unforget : kind,
          .trials = trials_named(reader, command.words, kind == Kind::forget),
          .count = command.to.value_or(command.times.value_or(1))};
}

std::string outcome_of(const core::RequestRecord& request) {
  if (request.kind == Kind::stop) return "stops";
  if (request.kind == Kind::pause) return "pauses";
  if (request.kind == Kind::resume) return "goes on";
  if (request.kind == Kind::extend) return fmt::format("trains to iteration {}", request.count);
  return request.kind == Kind::forget ? "is forgotten" : "counts again";
}

/// Only a running trial has a worker that can upload its exports.
void tell_of_exports(store::Reader reader, const std::vector<TrialId>& stopped) {
  for (const TrialId id : reader.settings().exports.empty() ? std::vector<TrialId>() : stopped) {
    const core::TrialRecord trial = reader.trial(id).value_or(core::TrialRecord());
    if (trial.state != core::TrialState::running && !core::has_ended(trial.state) && trial.attempts > 0)
      std::cerr << fmt::format(
          "Trial {} is not running, so nothing is uploaded; its exports are in its checkpoint.\n",
          static_cast<std::int64_t>(id));
  }
}

/// For a request that may need training. A lasting head that is live opens an ended entry again.
void have_it_trained(const store::Folder& folder) {
  constexpr Seconds kPatience = 120;
  const store::Folder above(weakly_canonical(folder.root()).parent_path());
  if (store::owner_of(folder)) return;
  if (store::is_head_folder(above.root()) && store::owner_of(above)) {
    const std::vector<store::QueueEntry> entries = store::read_queue(above.root());
    const auto entry = std::ranges::find(entries, control::entry_name(folder), &store::QueueEntry::name);
    const bool may_wake = entry != entries.end() && !entry->cancelled && entry->error.empty();
    if (const auto reply =
            may_wake ? control::Client(above).ask(head::WakeRequest{entry->name}, kPatience) : std::nullopt) {
      std::cerr << reply->remarks;
      return;
    }
  }
  std::cerr
      << "The experiment is not running; its next `ratchet run` or `ratchet submit` does any training.\n";
}

}  // namespace

int execute(const SetCommand& command) {
  const store::Folder folder = control::named_experiment(command.dir);
  const Experiment before = control::open_reader(folder).settings();
  control::steer(folder, {.kind = Kind::set, .words = command.assignments});
  const std::vector<std::string> changes =
      experiment::describe_changes(before, control::open_reader(folder).settings());
  if (command.json) {
    std::cout << json::object("changes", changes) << '\n';
  } else {
    for (const std::string& change : changes) std::cout << change << '\n';
    if (changes.empty()) std::cout << "nothing has changed\n";
  }
  if (!changes.empty()) have_it_trained(folder);
  return 0;
}

int execute(const TrialCommand& command) {
  const store::Folder folder = control::named_experiment(command.dir);
  const core::RequestRecord request = request_of(command, control::open_reader(folder));
  if (request.kind == Kind::stop) tell_of_exports(control::open_reader(folder), request.trials);
  std::vector<std::int64_t> ids;
  for (const TrialId id : control::steer(folder, request)) ids.push_back(static_cast<std::int64_t>(id));
  const bool makes_trials = request.kind == Kind::add || request.kind == Kind::repeat;
  if (request.kind == Kind::add)
    std::cerr << "Its config is " << report::short_config(request.words.front()) << ".\n";
  if (command.json && request.kind == Kind::add) {
    std::cout << json::object("trial", ids.front(), "trials", ids, "config", json::Raw{request.words.front()})
              << '\n';
  } else if (command.json) {
    std::cout << json::object("trials", ids) << '\n';
  } else {
    for (const std::int64_t id : ids)
      std::cout << (makes_trials ? std::to_string(id) : fmt::format("trial {} {}", id, outcome_of(request)))
                << '\n';
  }
  if (makes_trials || request.kind == Kind::resume || request.kind == Kind::extend) have_it_trained(folder);
  return 0;
}

}  // namespace ratchet::cli
