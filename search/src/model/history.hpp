#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include <ratchet/trial_observer.hpp>

#include "space/layout.hpp"

namespace ratchet::search {

/// A trial's best loss up to an iteration.
struct Sample {
  std::int64_t iteration = 0;
  double loss = 0;

  static void fields(auto& self, auto& archive) { archive(self.iteration, self.loss); }
};

/// What a searcher knows of one trial.
struct Record {
  enum class State : std::uint8_t {
    running,
    judged,  ///< it has reported since it was last resumed, and may be about to pause
    paused,
    ended,
  };

  /// Its config; or, if that is outside the space, the nearest one that is inside.
  Point point;
  /// Only for a config that is outside the space: its own features.
  std::vector<double> outside;
  /// Its latest report, and earlier ones far enough apart to tell something new.
  std::vector<Sample> samples;
  /// The loss of a completed trial; +infinity for a failed one.
  std::optional<double> final_loss;
  State state = State::running;
  double latest_loss = 0;      ///< at the last sample itself
  std::int64_t iteration = 0;  ///< how far it is known to have trained

  std::size_t losses() const { return samples.size() + (final_loss ? 1 : 0); }
  bool has_loss() const { return losses() > 0; }
  bool busy() const { return state == State::running || state == State::judged; }
  /// The final loss, or else the last sample's. There must be one.
  double loss() const { return final_loss ? *final_loss : samples.back().loss; }
  /// The iteration of that loss: +infinity for a final one, and 0 if the loss is not finite.
  double reach() const;

  static void fields(auto& self, auto& archive) {
    archive(self.point, self.outside, self.samples, self.final_loss, self.state, self.latest_loss,
            self.iteration);
  }
};

/// The trials that a model learns from.
class History {
 public:
  using Entry = std::map<TrialId, Record>::value_type;

  /// Without a record, the point is tried but not learnt from.
  void start(TrialId trial, const Point& point, std::optional<Record> record);
  void report(const Report& report);
  void set_state(TrialId trial, Record::State state);
  void roll_back(TrialId trial, std::int64_t iteration);
  void end(const Outcome& outcome);

  /// The same trials in the same states.
  History without_losses() const;

  const std::map<TrialId, Record>& records() const { return records_; }
  bool tried(const Point& point) const { return tried_.contains(hash_of(point)); }
  /// Whether two runs of one config have completed with different losses.
  bool is_noisy() const;
  /// Whether the first rung is the first iteration, as under `auto`.
  bool is_judged_at_once() const;
  /// Whether such trials seem to stay at chance level through their first rungs, or have yet to show that
  /// they do not, while fewer than `enough` have got far. A model would then only favour the configs that
  /// start quickly.
  bool is_slow_to_start(std::size_t enough) const;
  /// The furthest that any trial has trained.
  std::int64_t last_iteration() const;

  /// The trials with a loss, best first: by how far they got, then by loss. An infinite loss is last.
  std::vector<const Entry*> ranked() const;

  static void fields(auto& self, auto& archive) { archive(self.records_, self.tried_); }

 private:
  Record* find(TrialId trial);

  std::map<TrialId, Record> records_;
  std::set<std::uint64_t> tried_;
};

}  // namespace ratchet::search
