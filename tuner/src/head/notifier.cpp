#include "head/notifier.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>

#include "experiment/words.hpp"
#include "job/redactor.hpp"
#include "json/writer.hpp"
#include "os/machine.hpp"
#include "os/signals_blocked.hpp"
#include "report/best.hpp"
#include "report/names.hpp"

namespace ratchet::head {
namespace {

constexpr Seconds kLongestCommand = 60;
constexpr std::chrono::seconds kPatienceAtExit{10};

/// The event is told even if the folder cannot be read, which may be just what has failed.
void add_standing(json::Writer& out, const store::Folder& folder) {
  report::TrialCounts counts{};
  std::ostringstream best;
  try {
    store::Reader reader(folder);
    reader.for_each_trial(
        [&](const core::TrialRecord& trial) { ++counts.at(static_cast<std::size_t>(trial.state)); });
    report::best_json(folder, reader, best);
  } catch (const std::runtime_error&) {
    best.str("null\n");
  }
  out.key("trials").begin_object();
  for (std::size_t state = 0; state < counts.size(); ++state)
    member(out, report::name_of(static_cast<core::TrialState>(state)), counts[state]);
  out.end_object();
  member(out, "best", json::Raw{best.view().substr(0, best.view().size() - 1)});
}

std::vector<std::string> names_of(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> names;
  names.reserve(variables.size());
  for (const auto& [name, value] : variables) names.push_back(name);
  return names;
}

}  // namespace

void Notifier::tell(Event event, const Experiment& settings, const store::Folder& folder,
                    const std::string& reason) {
  const Experiment::Notify& notify = settings.notify;
  if (notify.command.empty() || (!notify.on.empty() && std::ranges::count(notify.on, event) == 0)) return;
  const std::string word = document::name_of(event, experiment::kNotifyEvents);
  os::Command command{.argv = {"/bin/sh", "-c", notify.command},
                      .environment = {{"RATCHET_EVENT", word}},
                      .folder = settings.folder,
                      .limit = kLongestCommand,
                      .interruption = &interruption_};
  for (const auto& [name, value] : settings.secrets) {
    if (!value.empty()) command.environment.emplace(name, value);
  }
  const os::SignalsBlocked blocked;
  calls_.push_back(std::async(
      std::launch::async, [command, word, folder, reason, name = settings.name,
                           redactor = job::Redactor(settings.secrets, names_of(settings.secrets))]() mutable {
        json::Writer out;
        out.begin_object();
        members(out, "event", word, "name", name, "folder", folder.root().native(), "host", os::host_name(),
                "time", os::unix_time(), "reason", json::unless_empty(reason));
        add_standing(out, folder);
        out.end_object();
        command.input = out.take() + '\n';
        const std::string subject = fmt::format("the notify command for `{}` of {} ", word, name);
        try {
          const os::CommandResult result = os::run(command);
          return result.status == 0 ? "" : subject + "has failed: " + redactor.clean(result.complaint());
        } catch (const os::Interruption::Raised&) {
          return subject + "had not ended, and was stopped";
        } catch (const std::runtime_error& error) {
          return subject + "has failed: " + error.what();
        }
      }));
}

void Notifier::tell_of_end(const core::ExperimentRecord& record, const Experiment& settings,
                           const store::Folder& folder) {
  if (record.state == core::ExperimentState::finished) tell(Event::finished, settings, folder, {});
  if (record.state == core::ExperimentState::failed) tell(Event::failed, settings, folder, record.error);
}

void Notifier::review(const core::HeadCore& core) {
  using State = core::TrialState;
  const bool any_runs = std::ranges::any_of(
      watched_, [&](const auto& entry) { return !core.experiment(entry.first).placed_trials().empty(); });
  for (auto& [id, watched] : watched_) {
    const core::ExperimentView& experiment = core.experiment(id);
    const Experiment& settings = experiment.rules().settings;
    const core::TrialTotals& totals = experiment.totals();
    const std::string& waiting = experiment.record().waiting;
    const bool runs = !experiment.placed_trials().empty();
    const core::StallWatch::Signs signs{
        .progress = experiment.record().results_recorded + totals.in_state(State::completed) +
                    totals.in_state(State::failed),
        .is_excused = experiment.is_over() || (runs ? settings.is_job() : any_runs),
        .is_stranded = !runs && !waiting.empty() && !core.pool().expects_more()};
    const auto& limit = settings.notify.stall_after;
    if (const auto gap =
            watched.stall.review(os::now(), signs, limit ? std::optional(limit->count()) : std::nullopt)) {
      tell(Event::stalled, settings, watched.folder,
           "no result for " + report::short_duration(*gap) + (waiting.empty() ? "" : ": " + waiting));
    }
  }
  collect();
}

void Notifier::collect() {
  calls_.remove_if([this](std::future<std::string>& call) {
    if (call.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    if (std::string problem = call.get(); !problem.empty()) warn_(std::move(problem));
    return true;
  });
}

void Notifier::finish() {
  const auto give_up_at = std::chrono::steady_clock::now() + kPatienceAtExit;
  for (const std::future<std::string>& call : calls_) call.wait_until(give_up_at);
  interruption_.raise();
  for (const std::future<std::string>& call : calls_) call.wait();
  collect();
}

}  // namespace ratchet::head
