#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/ending.hpp"

namespace ratchet::core {

/// One placement of a trial, from its `Start` until its outcome is stored. It is a state machine that sends
/// nothing and writes nothing.
///
///     Waiting --> Running --> HandingBack --> Closing
///
/// An attempt may skip any of these phases, and never goes back to an earlier one.
class Attempt {
 public:
  /// Another attempt has its slot for now.
  struct Waiting {};
  struct Running {};
  /// Its worker has been told to save and end it.
  struct HandingBack {
    EndReason reason;  ///< paused, notice or cancelled
  };
  /// It is over, and the head waits for its last checkpoint or for its further nodes.
  struct Closing {
    AttemptEnding ending;
    std::optional<EndReason> hand_back;
  };
  using Phase = std::variant<Waiting, Running, HandingBack, Closing>;

  /// Its part on one worker. All results and checkpoints are the first node's; the others only run.
  struct Node {
    AttemptId token{};
    std::optional<WorkerId> worker;  ///< none once that is lost, and after a restart until it attaches
    std::optional<CheckpointName> restoring;
    bool dismissed = false;  ///< only a further node is ever dismissed before the attempt closes
  };

  /// How it ends at a certain time, unless it has ended by then.
  struct Deadline {
    Seconds at = kForever;
    AttemptEnding ending;
  };

  enum class Origin { this_head, earlier_head };

  Attempt(AttemptRecord record, std::int64_t nodes, Origin origin);

  const AttemptRecord& record() const { return record_; }
  const Phase& phase() const { return phase_; }
  AttemptId id() const { return record_.id; }
  /// Its worker follows the settings of the head that started it.
  bool is_inherited() const { return origin_ == Origin::earlier_head; }
  /// Null unless it is closing.
  const AttemptEnding* ending() const;
  /// Why the head has asked for it back, if the head has.
  std::optional<EndReason> hand_back_reason() const;
  bool is_leaving() const { return ending() != nullptr || hand_back_reason(); }
  const std::optional<Deadline>& deadline() const { return deadline_; }

  // Transitions.

  /// It has its slot to itself now. Returns false if it had that already.
  bool begin(double unix_time);
  /// Returns whether its worker has still to be told. A cancellation takes the place of another reason.
  bool hand_back(EndReason reason);
  /// Of several deadlines, the first one's ending and the earliest time count.
  void set_deadline(Seconds at, AttemptEnding ending);
  /// Returns its new time.
  Seconds postpone_deadline(Seconds by) { return deadline_ ? deadline_->at += by : kForever; }
  /// A later ending replaces an earlier one, as when the last checkpoint then fails to arrive.
  void close(AttemptEnding ending);
  /// Closes it on the word of its first node.
  void close_as_reported(AttemptEnding reported, Seconds save_seconds);
  /// Closes it by force if its deadline has come. Returns whether it did.
  bool enforce_deadline(Seconds now);

  // Nodes.

  const std::vector<Node>& nodes() const { return nodes_; }
  Node& node(std::size_t rank) { return nodes_.at(rank); }
  std::optional<WorkerId> worker() const { return nodes_.front().worker; }
  std::vector<WorkerId> workers() const;
  std::optional<std::size_t> rank_on(WorkerId worker) const;
  std::size_t rank_of(AttemptId token) const;
  /// A script's first node has exited, but the trial succeeds only if the others do too. Or it has failed,
  /// and another may yet say that it failed first.
  bool awaits_further_nodes() const;

  // Progress.

  void set_program(std::string hash) { record_.program = std::move(hash); }
  void set_save_seconds(Seconds seconds) { record_.save_seconds = seconds; }
  void count_result(const Result& result);
  /// The iteration at which the scheduler wants to judge the trial next.
  std::int64_t decision_at() const { return decision_at_; }
  void set_decision_at(std::int64_t iteration) { decision_at_ = iteration; }
  /// The iterations of `budget.iterations` that its lease has not used yet.
  std::int64_t reserved() const { return reserved_; }
  void set_lease(std::int64_t until, std::int64_t newly_reserved);
  /// Gives up at most so many reserved iterations, and returns how many that was.
  std::int64_t take_reserved(std::int64_t most);

 private:
  AttemptRecord record_;
  Phase phase_;
  Origin origin_;
  std::vector<Node> nodes_;
  std::optional<Deadline> deadline_;
  std::int64_t decision_at_ = 0;
  std::int64_t reserved_ = 0;
};

}  // namespace ratchet::core
