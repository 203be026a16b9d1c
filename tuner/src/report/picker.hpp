#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "report/pick.hpp"

namespace ratchet::report {

class Filter;

/// Picks from the eligible results that meet a condition. With repeats it picks configs, once any has
/// completed a run.
class Picker {
 public:
  enum class Among { all, saved };

  /// `where` may be empty. Throws InputError. The reader must outlive this object.
  explicit Picker(store::Reader& reader, const std::string& where = {});
  Picker(const Picker&) = delete;
  Picker& operator=(const Picker&) = delete;
  ~Picker();

  /// The best first, and at most one for each trial or config.
  std::vector<Pick> leaders(Among among, std::size_t count);
  /// The trial's best result, or under `score: last` its last.
  std::optional<Pick> of_trial(const core::TrialRecord& trial, Among among) {
    return of_trial(trial, among, true);
  }
  /// Those that no other dominates, by the first objective. Of equal ones it has one, with a model if it can.
  std::vector<Pick> front();
  /// For when no result is eligible. None if no trial has a finite objective.
  std::optional<Pick> nearest();
  /// Gives a pick the checkpoint of its result, if there is one.
  void add_model(Pick& pick);

 private:
  std::optional<Pick> pick_from(const core::TrialRecord& trial, const Result& result, bool is_filtered);
  bool admits(const core::TrialRecord& trial, const Result& result) const;
  std::optional<Pick> of_trial(const core::TrialRecord& trial, Among among, bool is_filtered);
  std::optional<Pick> of_config(const Evidence& evidence, Among among);
  std::vector<Pick> front_of_configs();

  store::Reader& reader_;
  const Objective& objective_;
  std::unique_ptr<const Filter> filter_;
};

}  // namespace ratchet::report
