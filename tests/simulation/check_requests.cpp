#include <algorithm>
#include <set>

#include "simulation/check.hpp"

namespace ratchet::simulation {
namespace {

using core::TrialState;
using Kind = core::RequestRecord::Kind;

/// Compares what the user was told with what the store holds.
class Requests final : public Check {
 public:
  using Check::Check;

  void on_opening(const core::Opening& opening) override {
    for (const core::RequestRecord& request : seen.user.acknowledged()) {
      for (const std::string& word : request.words) {
        require(
            !word.starts_with("num_samples=") || opening.settings.num_samples >= std::stoll(word.substr(12)),
            "Requests: {} was acknowledged, and is not in force", word);
      }
    }
  }

  void on_launch(const simulate::Worker& /*worker*/, const msg::Start& start) override {
    const std::size_t values = Config::from_json(start.config).size();
    require(values >= parameters_at_start_[start.attempt], "Requests: trial {} lacks a parameter",
            start.trial);
  }

  void before_commit(const core::Writes& writes) override {
    for (const auto& [id, trial] : writes.trials) {
      if (number(id) >= std::ssize(store.trials)) continue;
      const core::TrialRecord& old = store.trial(id);
      require(trial.config == old.config && trial.seed == old.seed, "Requests: trial {} has become another",
              number(id));
      require(old.state != TrialState::paused || old.wish != core::Wish::pause || !writes.requests.empty() ||
                  trial.state == TrialState::paused,
              "Requests: trial {} was paused by its user, and goes on", number(id));
    }
    for (const auto& [key, attempt] : writes.attempts) {
      if (!attempt) continue;
      parameters_at_start_.try_emplace(attempt->id, seen.settings.space.parameters.size());
      require(
          attempt->end != core::EndReason::head_lost || attempt->cause.size() + seen.scenario.fault_count > 0,
          "Requests: trial {} lost an attempt to a change", number(attempt->trial));
    }
  }

  void on_finished() override {
    for (const core::RequestRecord& request : seen.user.refused())
      require(stored(request) == nullptr, "Requests: one that was refused is stored");
    std::map<TrialId, const core::RequestRecord*> last_order;
    std::set<TrialId> forgotten;
    std::int64_t added = 0;
    std::int64_t repeated = 0;
    for (const core::RequestRecord& asked : seen.user.acknowledged()) {
      const core::RequestRecord* request = stored(asked);
      require(request != nullptr && request->done_at &&
                  std::ranges::count(store.requests, asked.token, &core::RequestRecord::token) == 1,
              "Requests: one that was acknowledged is not stored once");
      for (const TrialId id : request->trials) {
        if (asked.kind == Kind::add)
          ++added;
        else if (asked.kind == Kind::repeat)
          ++repeated;
        else if (asked.kind == Kind::forget)
          forgotten.insert(id);
        else if (asked.kind == Kind::unforget)
          forgotten.erase(id);
        else
          last_order[id] = request;
      }
    }
    if (seen.user.is_asking()) return;
    for (const core::TrialRecord& trial : store.trials) {
      added -= trial.added ? 1 : 0;
      repeated -= trial.repeat_of ? 1 : 0;
      require(trial.forgotten == forgotten.contains(trial.id),
              "Requests: trial {} is wrongly forgotten, or not", number(trial.id));
    }
    require(added == 0 && (repeated == 0 || (repeated < 0 && seen.settings.repeats != 1)),
            "Requests: the trials are not those that were asked for");
    for (const auto& [id, order] : last_order) require_obeyed(store.trial(id), *order);
  }

 private:
  const core::RequestRecord* stored(const core::RequestRecord& asked) const {
    const auto found = std::ranges::find(store.requests, asked.token, &core::RequestRecord::token);
    return found == store.requests.end() ? nullptr : &*found;
  }

  // A trial may come to its end while it is handed back, and go on from there when `stop` grows.
  void require_obeyed(const core::TrialRecord& trial, const core::RequestRecord& order) const {
    const bool has_ended = core::has_ended(trial.state);
    const bool is_cut_short = seen.settings.budget.iterations || seen.settings.budget.time ||
                              !store.experiment.error.empty() || seen.scenario.trainable.done > 0;
    const bool may_have_completed =
        trial.progress.iteration() >= last_iteration(seen.scenario.settings) || trial.extended_to > 0;
    if (order.kind == Kind::stop)
      require(has_ended || may_have_completed, "Requests: trial {} was not stopped", number(trial.id));
    if (order.kind == Kind::pause)
      require(has_ended || may_have_completed || trial.wish == core::Wish::pause,
              "Requests: trial {} was not paused", number(trial.id));
    if (order.kind == Kind::resume)
      require(trial.wish == core::Wish::none, "Requests: trial {} was not resumed", number(trial.id));
    if (order.kind == Kind::extend)
      require(trial.progress.iteration() >= order.count || trial.state == TrialState::failed || is_cut_short,
              "Requests: trial {} was not extended to {}", number(trial.id), order.count);
  }

  std::map<AttemptId, std::size_t> parameters_at_start_;
};

}  // namespace

std::unique_ptr<Check> check_requests(const Evidence& evidence) {
  return std::make_unique<Requests>(evidence);
}

}  // namespace ratchet::simulation
