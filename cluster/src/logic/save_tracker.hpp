#pragma once

#include <map>
#include <optional>
#include <vector>

#include "messages/to_head.hpp"

namespace ratchet::logic {

/// Follows one attempt's checkpoints on its worker: what the runner has not saved yet, and how far each save
/// has got on its way to the head. Saves are numbered from 1.
class SaveTracker {
 public:
  enum class Ability {
    off,  ///< nothing is to be saved
    on,
    lacking,  ///< the trainable has proved to have no `save`
  };

  explicit SaveTracker(std::int64_t iteration) : saved_iteration_(iteration) {}

  Ability ability() const { return ability_; }
  void set_ability(Ability ability) { ability_ = ability; }
  bool is_on() const { return ability_ == Ability::on; }
  bool has_unsaved_work() const { return is_on() && unsaved_; }
  /// The runner's state lies inside the step after its last result.
  bool is_mid_step() const { return mid_step_; }
  /// The next chance to save is to be taken, whatever the cadence.
  bool is_owed() const { return owed_; }

  // What the runner does.

  void on_result();
  void on_step_cut_short() { unsaved_ = mid_step_ = true; }
  /// A script's runner has a checkpoint to give.
  void on_script_saved() { unsaved_ = owed_ = true; }
  /// A script has gone back. The head drops the saves from this iteration on, and will not acknowledge them.
  void void_from(std::int64_t iteration);
  /// The same, while the results stand. Returns what the head must be told.
  const msg::Withdrawal& withdraw(AttemptId attempt, std::int64_t from_iteration);
  /// Those that the head may not have heard.
  const std::vector<msg::Withdrawal>& withdrawals() const { return withdrawals_; }

  // The way of one save.

  /// Whether the head has every earlier save.
  bool is_clear() const { return received_ >= begun_; }
  /// Returns its number.
  std::int64_t begin() { return ++begun_; }
  /// The script had nothing new, so the save that was begun does not count.
  void on_unchanged();
  /// The offer needs no number and no contents.
  void on_saved(msg::Offer offer);
  bool is_packing() const { return !packing_.empty(); }
  /// These return null and false if that save is void, or has been overtaken.
  const msg::Offer* on_packed(std::int64_t number, Contents contents);
  bool on_unpackable(std::int64_t number) { return packing_.erase(number) > 0; }
  /// The newest packed save, until it is durable.
  const std::optional<msg::Offer>& offer() const { return offer_; }
  /// The newest save, packed or not, until it is durable; otherwise null.
  const msg::Offer* under_way() const;
  void on_received(std::int64_t number);
  void on_durable(std::int64_t number);
  /// The head that received the offer may be dead, so it counts as not received.
  void on_new_session();

  /// Whether no save lies past `iteration`, and none was packed that was not begun.
  bool is_consistent(std::int64_t iteration) const;

 private:
  Ability ability_ = Ability::off;
  bool unsaved_ = false;
  bool mid_step_ = false;
  bool owed_ = false;
  std::int64_t saved_iteration_;
  std::int64_t begun_ = 0;
  std::int64_t received_ = 0;
  std::map<std::int64_t, msg::Offer> packing_;
  std::optional<msg::Offer> offer_;
  std::vector<msg::Withdrawal> withdrawals_;
};

}  // namespace ratchet::logic
