#pragma once

#include <optional>
#include <variant>

#include "logic/worker_io.hpp"

// The phases of an attempt on its worker, and how it ends from each.
//
//     Waiting --> Launching --> SettingUp --> BetweenOrders --> Closing --> Over
//                                               |       ^
//                                               v       |
//                                      Stepping, Saving or Delivering
//
// A breakdown or a missed deadline leads from any phase to Over.
namespace ratchet::logic::phase {

/// Another attempt has its slot for now.
struct Waiting {};
/// Its files, its checkpoint and a runner are being got.
struct Launching {};
struct SettingUp {};
/// The runner is free. It stays so while it waits for a lease, or for the head to receive the last save.
struct BetweenOrders {};
struct Stepping {
  bool halted = false;  ///< the runner has been told to stop
};
struct Saving {
  Seconds began_at = 0;
  bool is_of_outputs = false;
};
/// Its outputs are being uploaded.
struct Delivering {};
/// All of its work is saved, and the runner is letting go of the trial.
struct Closing {};
/// Its runner is free or dead, so the next attempt in its slot may begin.
struct Over {
  msg::Ended ended;
  std::optional<msg::Keep> kept;
};

using Any =
    std::variant<Waiting, Launching, SettingUp, BetweenOrders, Stepping, Saving, Delivering, Closing, Over>;

}  // namespace ratchet::logic::phase

namespace ratchet::logic {

/// Why an attempt is to end as soon as it is saved. Of two reasons the earlier one counts, unless the later
/// is one of the last three. Among those, the one that is listed later counts.
enum class Departure {
  handed_back,
  notice,
  told_to_finish,
  met_stop,
  exited,  ///< its script came to its own end
};

/// What cut an attempt short or ended it, apart from its phase.
struct EndingFacts {
  std::optional<Departure> departure;
  std::optional<Breakdown> breakdown;
  bool is_overdue = false;
  bool has_notice = false;
  std::int64_t iteration = 0;
  Seconds step_timeout = kForever;
  std::string delivery_problem;
};

/// What the head is told.
struct ReportedEnding {
  msg::Ended::How how = msg::Ended::How::finished;
  std::string cause;
};

/// How an attempt ends that ends in this phase.
ReportedEnding ending_of(const phase::Any& phase, const EndingFacts& facts);

/// How long `setup`, `load` and `save` may take. Loading a data set may well take longer than a step.
Seconds hook_limit(Seconds step_timeout);

}  // namespace ratchet::logic
