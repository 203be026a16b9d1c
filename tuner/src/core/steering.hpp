#pragma once

#include "core/lifecycle.hpp"
#include "core/reviewer.hpp"

namespace ratchet::core {

/// An experiment's requests. It checks and stores each, and carries out those that concern single trials.
class Steering {
 public:
  Steering(std::vector<RequestRecord> stored, const Rules& rules, const Clock& clock, const Pool& pool,
           const SearcherDriver& searcher, CheckpointTable& checkpoints, Journal& journal, TrialTable& trials,
           Lifecycle& lifecycle, Interruptions& interruptions, Agenda& agenda)
      : requests_(std::move(stored)),
        rules_(rules),
        clock_(clock),
        pool_(pool),
        searcher_(searcher),
        checkpoints_(checkpoints),
        journal_(journal),
        trials_(trials),
        lifecycle_(lifecycle),
        interruptions_(interruptions),
        agenda_(agenda) {}

  /// The request that was asked with this token, if any.
  const RequestRecord* find(std::uint64_t token) const;

  /// Stores a request, without the trials that it does not apply to. Throws InputError, and changes nothing,
  /// if it is wrong or applies to none.
  const RequestRecord& accept(RequestRecord asked);

  /// Carries out the open requests in their order, as far as it can. Their trials go on the agenda.
  void apply();

  bool is_cancelled() const { return has_open_request(requests_, RequestRecord::Kind::cancel); }
  bool retries_failed() const { return has_open_request(requests_, RequestRecord::Kind::retry_failed); }
  bool needs_opening() const { return needs_opening_; }
  /// Whether the running attempts must end before that opening, since their workers follow the old limits.
  bool changes_limits() const { return changes_limits_; }
  /// Whether a request waits to make its trials.
  bool is_waiting() const { return applied_ < requests_.size(); }

  /// The experiment has closed, so a `cancel` is done.
  void finish_cancel();

 private:
  void check_settings(const std::vector<std::string>& assignments);
  /// Why the request does not apply to this trial; empty if it does.
  std::string obstacle(const RequestRecord& request, const Trial& trial) const;
  std::string obstacle_to_extending(const Trial& trial, std::int64_t iteration) const;
  void carry_out(RequestRecord& request);
  void steer(const RequestRecord& request, Trial& trial);
  void mark_done(RequestRecord& request);

  std::vector<RequestRecord> requests_;
  const Rules& rules_;
  const Clock& clock_;
  const Pool& pool_;
  const SearcherDriver& searcher_;
  CheckpointTable& checkpoints_;
  Journal& journal_;
  TrialTable& trials_;
  Lifecycle& lifecycle_;
  Interruptions& interruptions_;
  Agenda& agenda_;
  std::size_t applied_ = 0;  ///< `apply` has seen to the requests before this one
  bool needs_opening_ = false;
  bool changes_limits_ = false;
};

}  // namespace ratchet::core
