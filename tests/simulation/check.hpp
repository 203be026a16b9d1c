#pragma once

#include <memory>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>

#include "simulate/cluster.hpp"
#include "simulation/trainable.hpp"
#include "simulation/user.hpp"

namespace ratchet::simulation {

/// What a check may look at.
struct Evidence {
  const Scenario& scenario;
  const Trainable& trainable;
  const simulate::Cluster& cluster;
  const Experiment& settings;  ///< that are in force
  const User& user;
};

/// Watches a run, and throws std::logic_error as soon as a promise is broken. It asks the cores nothing: it
/// sees only the store, the folder, the frames and the runners.
class Check : public simulate::Witness {
 public:
  explicit Check(const Evidence& evidence)
      : seen(evidence), folder(evidence.cluster.folder), store(evidence.cluster.folder.database) {}

  virtual void on_head_started(bool /*retry_failed*/) {}
  /// It strikes right after this call.
  virtual void on_fault(Fault /*fault*/) {}
  /// The last head has ended by itself, with the experiment finished or failed.
  virtual void on_finished() {}

 protected:
  /// The message starts with the promise's title.
  template <class... Args>
  static void require(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) {
    if (!holds) throw std::logic_error(fmt::format(otherwise, std::forward<Args>(args)...));
  }

  static std::int64_t number(TrialId trial) { return static_cast<std::int64_t>(trial); }

  Evidence seen;
  const simulate::Folder& folder;
  const simulate::Database& store;
};

/// One history, Same answer, stops and budgets.
std::unique_ptr<Check> check_histories(const Evidence& evidence);
/// Resumes, Loses little, and what a head's death may cost.
std::unique_ptr<Check> check_losses(const Evidence& evidence);
/// Whole checkpoints, and retention.
std::unique_ptr<Check> check_checkpoints(const Evidence& evidence);
/// Preemption is not failure, shares of machines, and that the store comes before any message.
std::unique_ptr<Check> check_attempts(const Evidence& evidence);
/// Finished trials stay finished, and searcher and scheduler remember.
std::unique_ptr<Check> check_memory(const Evidence& evidence);
/// The answer is real, and A sick machine fails no trial.
std::unique_ptr<Check> check_answer(const Evidence& evidence);
/// Several objectives, limits, rules and repeats.
std::unique_ptr<Check> check_goals(const Evidence& evidence);
/// A request that was acknowledged is carried out once, and one that was refused changes nothing.
std::unique_ptr<Check> check_requests(const Evidence& evidence);

/// Checks nothing, and prints everything.
std::unique_ptr<Check> trace(const Evidence& evidence);

}  // namespace ratchet::simulation
