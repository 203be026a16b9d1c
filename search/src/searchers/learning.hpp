#pragma once

#include <map>
#include <optional>
#include <string>

#include <ratchet/searcher.hpp>

#include "model/criteria_histories.hpp"
#include "model/guide.hpp"
#include "space/layout.hpp"
#include "space/sobol_sequence.hpp"

namespace ratchet::search {

/// What searchers with a model share: they keep a history, start with Sobol points, take hints from
/// other experiments, and never repeat a config.
class LearningSearcher : public Searcher {
 public:
  std::optional<Config> suggest(TrialId trial) final;

  void on_start(TrialId trial, const Config& config) final;
  void on_repeat(TrialId /*trial*/, TrialId /*first*/) final { ++repeats_; }
  void on_report(const Report& report) final { history_.report(report); }
  void on_pause(TrialId trial) final { history_.set_state(trial, Record::State::paused); }
  void on_resume(TrialId trial) final { history_.set_state(trial, Record::State::running); }
  void on_rollback(TrialId trial, std::int64_t iteration) final { history_.roll_back(trial, iteration); }
  void on_end(const Outcome& outcome) final { history_.end(outcome); }

  void observe(const Observation& observation) final;

  std::string save() const final;
  void load(std::string_view snapshot) final;

 protected:
  /// What the model of one criterion carries from one suggestion to the next.
  struct Fit {
    std::vector<double> parameters;
    std::int64_t losses = 0;  ///< how many there were when the parameters were fitted

    static void fields(auto& self, auto& archive) { archive(self.parameters, self.losses); }
  };
  /// By criterion, and by the way in which it is modelled.
  using Memory = std::map<std::pair<std::size_t, std::uint8_t>, Fit>;

  LearningSearcher(std::string_view kind, const Space& space, std::uint64_t seed);

  /// An untried point that meets the rules; none if the model has too little to go by, or finds none.
  virtual std::optional<Point> propose(Memory& memory, Random& random) const = 0;
  /// Up to `count` such points from one look at the history, for when many trials run at once; or none.
  virtual std::vector<Point> propose_batch(Memory& /*memory*/, Random& /*random*/,
                                           std::size_t /*count*/) const {
    return {};
  }

  const Layout& layout() const { return layout_; }
  /// Of the first loss.
  const History& history() const { return history_[0]; }
  const CriteriaHistories& histories() const { return history_; }
  const Memory& memory() const { return memory_; }
  Random random_for(std::int64_t index) const { return {seed_, Stream::model, index}; }

 private:
  std::optional<Point> from_batch(Random& random);
  std::optional<Point> any_untried(TrialId trial, Random& random);

  Layout layout_;
  std::uint64_t seed_;
  std::string label_;
  SobolSequence sequence_;
  CriteriaHistories history_;
  Memory memory_;
  std::vector<Point> batch_;  ///< the next is the last
  Guide guide_;
  std::int64_t repeats_ = 0;
};

}  // namespace ratchet::search
