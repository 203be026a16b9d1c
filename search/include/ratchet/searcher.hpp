#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <ratchet/advice.hpp>
#include <ratchet/observation.hpp>
#include <ratchet/space.hpp>
#include <ratchet/trial_observer.hpp>

namespace ratchet {

/// Chooses configs. Ask with `suggest`, confirm with `on_start`, and tell with `on_report` and `on_end`.
class Searcher : public TrialObserver {
 public:
  /// A config for the next trial, or none if the space is used up. It counts as tried only after `on_start`,
  /// which may also bring configs that this searcher never suggested.
  virtual std::optional<Config> suggest(TrialId trial) = 0;

  virtual void on_report(const Report& /*report*/) {}

  /// Follows the `on_start` of a trial that runs the config of an earlier one again, with another seed.
  virtual void on_repeat(TrialId /*trial*/, TrialId /*first*/) {}

  /// The scheduler paused the trial, or resumed it. A model expects no result soon from a paused trial.
  virtual void on_pause(TrialId /*trial*/) {}
  virtual void on_resume(TrialId /*trial*/) {}

  /// Takes a trial that this searcher has not followed, in place of all its events so far. A searcher that
  /// takes over an experiment gets every trial in this way, before any other call. By default it is told the
  /// events that lead to the same state, and it learns nothing from other experiments. Their trials come
  /// at every start, after `load` and before any other call, so a snapshot need not hold them.
  virtual void observe(const Observation& observation);

  /// For `Scheduler::on_advice`, given `Scheduler::rungs`; none without a model. It takes about as long as
  /// `suggest`, but changes nothing, so a restart need not repeat it.
  virtual std::optional<Advice> advise(const std::vector<std::int64_t>& /*rungs*/) const {
    return std::nullopt;
  }

  /// False if suggestions do not depend on results, so that they may be made long before they are needed.
  virtual bool learns() const { return true; }
};

enum class SearchType { bayes, sobol, random, grid, tpe };

struct SearchOptions {
  SearchType type = SearchType::bayes;
  /// Tried before any other config. The searcher fills in the parameters that they leave out.
  std::vector<Config> first;

  /// Fields start inside `search`, such as {"first", "0", "lr"}.
  std::vector<Problem> problems(const Space& space) const;

  bool operator==(const SearchOptions&) const = default;
};

/// Throws std::invalid_argument if the space or the options have problems.
std::unique_ptr<Searcher> make_searcher(const SearchOptions& options, const Space& space, std::uint64_t seed);

}  // namespace ratchet
